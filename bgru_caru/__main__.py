from bgru_caru.cli import main

main()
