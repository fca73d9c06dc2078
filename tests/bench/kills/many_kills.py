"""200 times kill -9: the campaign resumes, has every finding that it announced, and lost at most 5 s."""
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import FEELER
from kills import kill_and_resume

CAMPAIGNS, KILLS_EACH, MOST_LOST = 50, 4, 5.0


def kill_campaign(folder: Path, number: int) -> list[tuple[int, float]]:
    """A third of the moments fall in start-up, and a third among the first findings."""
    moments = random.Random(number)
    return [kill_and_resume(folder / "board.toml", folder / str(number),
                            moments.choice([0.05, 2, 10]) * moments.random()) for _ in range(KILLS_EACH)]


def main() -> int:
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(5) as pool:
        folder = Path(name)
        # At the rate of the reference rig, so that several campaigns fit on a core.
        (folder / "board.toml").write_text(
            f'link.url = "exec:{FEELER} serve demo --stdio"\nguard.rate = 25000\n')
        campaigns = pool.map(lambda number: kill_campaign(folder, number), range(CAMPAIGNS))
        kills = [kill for campaign in campaigns for kill in campaign]
    lost = max(seconds for _, seconds in kills)
    print(f"{len(kills)} kills; every campaign resumed, with all {sum(count for count, _ in kills)} "
          f"announced findings; at most {lost:.1f} s of a run were lost")
    return int(lost > MOST_LOST)


if __name__ == "__main__":
    raise SystemExit(main())
