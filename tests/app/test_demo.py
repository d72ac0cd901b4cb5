from tests.command import rows_of


def test_the_demo_gets_every_job_right_and_leaves_nothing_behind(tmp_path):
    rows = rows_of("demo", cwd=tmp_path)
    jobs = ["classify", "search", "duplicates", "inspect", "segment", "measure", "filter"]
    assert list(dict.fromkeys(row["job"] for row in rows)) == jobs
    assert [row for row in rows if row["right"] is not True] == []
    assert all(
        row["answer"] in row["query"] for row in rows if row["job"] in ("classify", "search", "segment")
    )
    assert not list(tmp_path.iterdir())
