"""The sub-commands. Each module has `add_to(commands)`, and imports nothing slow until it runs."""
