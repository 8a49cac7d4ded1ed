"""Someone at the console without a browser, for tests and benchmarks: cookies and forms, and no redirects."""

import html
import re
from email.message import Message
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit


class Answer(NamedTuple):
    status: int
    headers: Message
    text: str

    def found(self, pattern: str) -> list[str]:
        return [html.unescape(each) for each in re.findall(pattern, self.text)]


class Visitor:
    def __init__(self, address: str) -> None:
        self.address, self.cookies, self.csrf = address, SimpleCookie(), ""

    def request(self, method: str, path: str, body: bytes | None = None, **headers: str) -> Answer:
        connection = HTTPConnection(urlsplit(self.address).netloc, timeout=120)
        cookie = "; ".join(f"{name}={each.value}" for name, each in self.cookies.items())
        usual = {"Cookie": cookie, "Content-Type": "application/x-www-form-urlencoded"}
        connection.request(method, path, body, usual | {k.replace("_", "-"): v for k, v in headers.items()})
        with connection.getresponse() as response:
            answer = Answer(response.status, response.headers, response.read().decode())
        connection.close()
        for line in answer.headers.get_all("Set-Cookie", []):
            self.cookies.load(line)
        self.csrf = next(iter(answer.found(r'name="csrf" value="(\w+)"')), self.csrf)
        return answer

    def get(self, path: str, **headers: str) -> Answer:
        return self.request("GET", path, **headers)

    def post(self, path: str, fields: dict[str, str] | None = None, **headers: str) -> Answer:
        return self.request("POST", path, urlencode({"csrf": self.csrf} | (fields or {})).encode(), **headers)

    def sign_in(self, name: str, password: str, **headers: str) -> Answer:
        self.get("/sign-in")
        answer = self.post("/sign-in", {"name": name, "password": password}, **headers)
        if answer.status == 303:  # for the session's own token
            self.get(self.get("/").headers["Location"].rpartition("/")[0] + "/try")
        return answer
