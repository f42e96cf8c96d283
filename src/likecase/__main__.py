from likecase.cli.main import main

main()
