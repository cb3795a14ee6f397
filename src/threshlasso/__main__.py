from threshlasso.cli.main import main

main()
