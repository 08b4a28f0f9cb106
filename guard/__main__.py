"""`python -m denial_guard`, the same as the `denial-guard` command."""

from denial_guard.integrations._cli import main

if __name__ == "__main__":
    main(prog_name="denial-guard")
