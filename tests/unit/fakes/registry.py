"""A registry of container images."""

from tests.unit.fakes.server import Fake, Reply, UnexpectedCallError


class Registry(Fake):
    """Has `team/trainer:1`, and shows it to the bearer of a token from its own realm."""

    def __init__(self):
        super().__init__(secure=False)
        self.realm = f"{self.url}token"
        self.references = {"1"}
        self.canned = None
        """The arguments of a Reply to give to every call."""

    @property
    def token_requests(self):
        return [(call.query, call.headers["Authorization"]) for call in self.calls_to("/token")]

    def answer(self, call):
        if call.method != "GET" or not (call.path == "/token" or "/manifests/" in call.path):
            raise UnexpectedCallError("Only tokens and manifests are served.")
        if self.canned:
            return Reply(*self.canned)
        if call.path == "/token":
            return {"token": "pull"}
        if call.token != "pull":
            challenge = f'Bearer realm="{self.realm}",service="here"'
            return Reply(401, headers={"WWW-Authenticate": challenge})
        if call.path.removeprefix("/v2/team/trainer/manifests/") in self.references:
            return Reply(200, {}, "application/vnd.oci.image.index.v1+json")
        return Reply(404, {"errors": [{"code": "MANIFEST_UNKNOWN"}]})
