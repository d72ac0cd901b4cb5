from tests.command import rows_of


def test_the_demo_gets_both_jobs_right_and_leaves_nothing_behind(tmp_path):
    rows = rows_of("demo", cwd=tmp_path)
    assert [row["job"] for row in rows] == ["classify"] * 5 + ["search"] * 4
    assert all(row["answer"] in row["query"] for row in rows)
    assert not list(tmp_path.iterdir())
