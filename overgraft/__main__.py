import sys


def main() -> None:
    """`hook` skips the command line's own imports, which take longer than an agent should wait."""
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from overgraft.forwarder import hook

        hook.run(sys.argv[2:])
    else:
        from overgraft import cli

        cli.main()


if __name__ == "__main__":
    main()
