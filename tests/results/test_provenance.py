from warplab.results import provenance


def test_the_hash_of_the_code_follows_every_kind_of_source_and_no_bytecode(tmp_path):
    def hash_with(name):
        (tmp_path / name).write_text(name)
        return provenance.code_hash.__wrapped__(str(tmp_path))

    hashes = [hash_with(f"file.{suffix}") for suffix in ("py", "jinja", "cu", "cl", "h", "pyc")]
    assert len(set(hashes)) == 5 and hashes[-1] == hashes[-2]
