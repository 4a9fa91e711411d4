import pytest

from tests.unit.adopt.clusters import Found


@pytest.mark.slow
def test_a_stack_file_that_adopt_wrote_can_be_rehearsed(empty):
    empty.stack_file.write_text(Found().proposal.text)
    empty.up()
    empty.edit({"slices.np.count": 6})
    assert empty.up().json["changes"]["create"] == 2
    assert empty.run("status", "dev", "--sandbox", "--json").json["drift"] == []
