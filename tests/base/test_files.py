from inspector.base.files import walk


def test_a_walk_goes_shallow_first_and_passes_over_what_is_not_the_users(tmp_path):
    top = tmp_path / "top"
    for folder in ("a/deep", "b", ".git", ".logs", "node_modules", "b/venv", "results"):
        (top / folder).mkdir(parents=True)
        (top / folder / "file").touch()
    (top / "loop").symlink_to(top)
    walked = walk(top, hidden=[".logs"], skipped=["results"])
    found = [(folder.relative_to(top).as_posix(), names) for folder, names in walked]
    assert found == [(".", []), (".logs", ["file"]), ("a", []), ("b", ["file"]), ("a/deep", ["file"])]
