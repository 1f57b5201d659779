from loadtest.bench.run import DEFAULT_SECTIONS, main

main(DEFAULT_SECTIONS, device="cpu")
