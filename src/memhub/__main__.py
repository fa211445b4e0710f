from memhub.cli import main

main()
