"""CPU time to typeset a built-in page, beside the floor of only encoding it as PNG."""

import time

from dla_cli.images import encode
from dla_cli.typeset import demo_pages
from dla_cli.typeset.scripts import SCRIPTS

PAGES = 42


def main() -> None:
    print(f"{'script':10}{'typeset ms':>12}{'PNG ms':>9}{'ratio':>7}")
    for script in SCRIPTS:
        start = time.process_time()
        pages = [pixels for _, pixels in demo_pages(f"demo:pages:{script}:{PAGES}", jobs=1)]
        typeset = time.process_time() - start
        for pixels in pages:
            encode(pixels, ".png")
        floor = time.process_time() - start - typeset
        print(f"{script:10}{1000 * typeset / PAGES:12.1f}{1000 * floor / PAGES:9.1f}{typeset / floor:7.1f}")


if __name__ == "__main__":
    main()
