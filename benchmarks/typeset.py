"""CPU time to typeset a built-in page, beside the floor of only encoding it as PNG."""

import time

from dla_cli.images import encode
from dla_cli.typeset import demo_page_count, demo_pages
from dla_cli.typeset.scripts import SCRIPTS

PAGES = 42
SPECS = [*(f"demo:pages:{script}:{PAGES}" for script in SCRIPTS), "demo:shapes:155", "demo:varied:300"]


def main() -> None:
    print(f"{'source':24}{'typeset ms':>12}{'PNG ms':>9}{'ratio':>7}")
    for spec in SPECS:
        start, floor, count = time.process_time(), 0.0, demo_page_count(spec)
        for _, pixels in demo_pages(spec, jobs=1):
            before = time.process_time()
            encode(pixels, ".png")
            floor += time.process_time() - before
        typeset = time.process_time() - start - floor
        print(f"{spec:24}{1000 * typeset / count:12.1f}{1000 * floor / count:9.1f}{typeset / floor:7.1f}")


if __name__ == "__main__":
    main()
