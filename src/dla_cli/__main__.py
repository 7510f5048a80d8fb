"""`python -m dla_cli` is `dla`."""

from dla_cli.cli.main import main

if __name__ == "__main__":
    main()
