from overgraft.cli import main

main()
