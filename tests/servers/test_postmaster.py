"""PostgreSQL forks for each client, and changes its title for each statement."""

import plants


def test_postgresql_by_its_postmaster(daemon, folder, processes):
    plants.postgresql(folder, processes, True)
    postmaster = (folder / "data/postmaster.pid").read_text().split()[0]
    profile = daemon.start_recording("--pid", postmaster, "--children", "--titles", "--wall",
                                     rate=199, duration=3).finish()
    titles = {row["title"] for row in profile.table("threads")}
    cause = next(cause for cause in profile.table("why") if cause["chain"]
                 and "pg_sleep" in cause["stack"])

    assert {"postgres: checkpointer", "postgres: test postgres [local] idle"} <= titles
    assert cause["waiter_title"] == "postgres: test postgres [local] UPDATE waiting"
    assert cause["title"] == "postgres: test postgres [local] SELECT"
