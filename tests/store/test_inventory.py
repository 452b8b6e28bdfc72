from posvc.upkeep.inventory import Item


def test_a_shard_under_its_old_and_its_new_name_counts_once(tmp_path):
    (tmp_path / "old.h5").write_bytes(bytes(100))
    (tmp_path / "new.h5").hardlink_to(tmp_path / "old.h5")
    (tmp_path / "other.h5").write_bytes(bytes(7))
    item = Item("features", [tmp_path], selected=True)
    assert (item.size, item.size_alone) == (107, 7)
