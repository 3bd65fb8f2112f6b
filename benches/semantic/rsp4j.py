"""Plans the example queries of streamreasoning/rsp4j. They have no answers, so one that is planned is right."""

import re
import tempfile
from pathlib import Path

from suite import Refused, Tally, arguments, run


def main() -> None:
    wayside, suite = arguments(__doc__)
    queries = {f"{file.parent.name}/{file.stem}": file.read_text() for file in sorted(suite.rglob("*.rspql"))}
    for page in suite.rglob("example-queries.md"):
        blocks = re.findall(r"```\w*(.*?)```", page.read_text(), re.DOTALL)
        queries |= {f"examples/{number}": text for number, text in enumerate(blocks, 1) if "WHERE" in text.upper()}
    tally = Tally()
    for name, text in queries.items():
        with tempfile.NamedTemporaryFile("w", suffix=".rq") as file:
            print(text, file=file, flush=True)
            try:
                run(wayside, "explain", Path(file.name), "--data", "demo", "--at", "1")
                tally.right(name)
            except Refused as cause:
                tally.refused(name, cause)
    tally.finish()


if __name__ == "__main__":
    main()
