"""What only network streams need: HLS, TLS and pacing."""
