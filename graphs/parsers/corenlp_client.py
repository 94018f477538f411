"""An HTTP client of a CoreNLP server that someone else runs."""

import json
from base64 import b64encode
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlencode, urlsplit
from urllib.request import Request, urlopen

from graphs.parsers.interface import BlockError, ParserError

# A server's own timeout leaves out loading its models, and waiting for one of its threads.
_LOADING_SECONDS = 120


class CoreNlpClient:
    def __init__(self, url: str, properties: Mapping[str, str], timeout: float) -> None:
        self._url, self._timeout = urlsplit(url), timeout
        self._properties = {**properties, "timeout": str(round(1000 * timeout))}
        self._headers = {"Content-Type": "text/plain; charset=utf-8"}
        login, _, host = self._url.netloc.rpartition("@")
        if login:
            self._headers["Authorization"] = f"Basic {b64encode(unquote(login).encode()).decode()}"
        self._url = self._url._replace(netloc=host, path=self._url.path.rstrip("/"))
        try:
            self.annotate("It works.")
        except BlockError as error:
            raise self._unusable(error) from None

    def annotate(self, text: str) -> dict[str, Any]:
        query = [self._url.query, urlencode({"properties": json.dumps(self._properties)})]
        url = self._url._replace(query="&".join(filter(None, query))).geturl()
        try:
            request = Request(url, text.encode(), self._headers)
            with urlopen(request, timeout=self._timeout + _LOADING_SECONDS) as response:
                return json.load(response)
        except HTTPError as error:
            with error:
                if error.code == 500:  # the server timed out, or failed on this text
                    raise BlockError(error.read(500).decode(errors="replace")) from None
            raise self._unusable(error) from None
        except (OSError, HTTPException, ValueError) as error:  # no fault of the block
            raise self._unusable(error) from None

    def close(self) -> None:
        pass

    def _unusable(self, error: Exception) -> ParserError:
        return ParserError(
            f"CoreNLP at {self._url.scheme}://{self._url.netloc} fails ({error}). Give a running "
            "server's URL, or a CoreNLP folder."
        )
