import pytest

from hvf.errors import InputError


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file, exactly as given."""

    def write(content, name="record.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def fault():
    """The one fault that a call raises."""

    def fault(call, *arguments):
        with pytest.raises(InputError) as raised:
            call(*arguments)
        (only,) = raised.value.faults
        assert only.file
        return only

    return fault
