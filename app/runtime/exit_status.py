"""The exit statuses of the commands. click itself exits with 2 on a usage error."""

SUCCESS = 0
FAILURE = 1
CORRUPT_SOURCE = 3
BROKEN_PIPE = 141  # the status of SIGPIPE, which Windows does not define


def get_signal_status(signal_number: int) -> int:
    """Return the status that a shell reports for a process terminated by `signal_number`."""
    return 128 + signal_number
