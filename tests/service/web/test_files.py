def test_the_page_comes_with_its_policy_and_is_revalidated(client):
    page = client.get("/")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    script = client.get("/static/js/main.js")
    assert script.headers["Content-Type"] == "text/javascript"
    again = client.get("/static/js/main.js", headers={"If-None-Match": script.headers["ETag"]})
    assert again.status_code == 304


def test_only_the_pages_own_files_are_served(client):
    for path in "missing.js", "js", "%2e%2e/settings.py", "swagger/%2e%2e":
        assert client.get(f"/static/{path}").status_code == 404
