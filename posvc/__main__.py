from posvc.cli import main

main()
