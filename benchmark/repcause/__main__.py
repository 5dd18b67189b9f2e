from repcause.cli.main import main

main()
