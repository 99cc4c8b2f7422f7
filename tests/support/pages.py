"""Finding things on a page of the panel, in a browser."""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def entry(page, text):
    return page.locator(".entry", has_text=text)


def hold_back(page, pattern):
    """Keeps the next request on its way until the function that this gives is called."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)

    def release():
        while not held:
            page.evaluate("0")  # Playwright hears of the request only during a call.
        held[0].continue_()

    return release
