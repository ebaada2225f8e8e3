from tracker.models import Visit

READ_SAVED_TIME = "JSON.parse(sessionStorage['gf:' + location.pathname + location.search])[1]"


def test_reloading_or_opening_a_result_again_continues_its_visit_and_its_time(collection, open_tab):
    tab = open_tab()
    tab.goto("/search?q=telescope")
    tab.click(".results .title")
    tab.wait_for_timeout(600)
    tab.reload()
    saved_ms = tab.evaluate(READ_SAVED_TIME)
    tab.go_back()
    tab.click(".results .title")
    tab.wait_for_url("**/open/**")
    assert tab.evaluate(READ_SAVED_TIME) >= saved_ms > 0
    assert Visit.objects.count() == 1
