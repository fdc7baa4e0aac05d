"""A WSGI application with a light route, and one that computes."""


def build_report():
    return sum(number * number for number in range(3_000_000))


def application(environ, start_response):
    total = build_report() if environ["PATH_INFO"] == "/report" else 1
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [b"%d\n" % total]
