from notb.cli._main import main

main()
