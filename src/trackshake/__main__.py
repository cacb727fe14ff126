from trackshake.cli import main

main()
