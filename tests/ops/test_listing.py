from tests.ops.listing import PAGE, current_page


def test_the_manual_lists_the_operators_of_the_table():
    assert PAGE.read_text() == current_page(), "Run `python -m tests.ops.listing`."
