"""One module per evaluation protocol. Each exports `PROTOCOL`, and is listed in `protocol_names.Measure`."""
