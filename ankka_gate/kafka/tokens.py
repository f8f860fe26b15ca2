"""OAUTHBEARER tokens: from an OAuth server by client credentials, or from AWS for MSK."""

import base64
import http.client
import json
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_TIMEOUT = 5
_LONGEST_ANSWER = 1 << 20
_DEFAULT_LIFETIME = 300


class TokenError(Exception):
    def __init__(self, message: str, *, refused: bool = False) -> None:
        super().__init__(message)
        self.refused = refused


class Token(NamedTuple):
    value: str
    expires_at: float


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the client's secret to another host."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


@dataclass(frozen=True)
class ClientCredentials:
    url: str
    client_id: str
    client_secret: str = field(repr=False)
    scope: str | None = None
    audience: str | None = None
    # PEM. Otherwise the system's.
    trusted: str | None = None

    def __call__(self) -> Token:
        form = {"grant_type": "client_credentials", "scope": self.scope, "audience": self.audience}
        basic = base64.b64encode(f"{self.client_id}:{self.client_secret}".encode()).decode()
        request = urllib.request.Request(
            self.url,
            urllib.parse.urlencode({k: v for k, v in form.items() if v}).encode(),
            {"Authorization": f"Basic {basic}", "Accept": "application/json"},
        )
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cadata=self.trusted))
        try:
            with urllib.request.build_opener(_NoRedirects, tls).open(
                request, None, _TIMEOUT
            ) as reply:
                answer = json.loads(reply.read(_LONGEST_ANSWER))
            lifetime = float(answer.get("expires_in", _DEFAULT_LIFETIME))
            return Token(str(answer["access_token"]), time.time() + lifetime)
        except urllib.error.HTTPError as error:
            refused = error.code in (400, 401, 403)
            verb = "refused the client's credentials with" if refused else "answered"
            raise TokenError(
                f"the OAuth token endpoint {verb} {error.code}", refused=refused
            ) from None
        except OSError as error:
            reason = getattr(error, "reason", error)
            raise TokenError(f"cannot reach the OAuth token endpoint: {reason}") from None
        except (ValueError, KeyError, TypeError, AttributeError, http.client.HTTPException):
            raise TokenError("the OAuth token endpoint's answer holds no access_token") from None


@dataclass(frozen=True)
class MskIam:
    region: str
    role_arn: str | None = None
    profile: str | None = None

    def __call__(self) -> Token:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider as Signer

        try:
            if self.role_arn:
                value, expires_ms = Signer.generate_auth_token_from_role_arn(
                    self.region, self.role_arn
                )
            elif self.profile:
                value, expires_ms = Signer.generate_auth_token_from_profile(
                    self.region, self.profile
                )
            else:
                value, expires_ms = Signer.generate_auth_token(self.region)
        except Exception as error:
            message = f"AWS gave no credentials to sign with ({type(error).__name__})"
            raise TokenError(message, refused=True) from None
        return Token(value, expires_ms / 1000)
