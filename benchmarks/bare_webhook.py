"""The least that a webhook can do in aiohttp: decode the review and allow it."""

import ssl
import sys

import uvloop
from aiohttp import web


async def allow(request):
    review = await request.json()
    response = {"uid": review["request"]["uid"], "allowed": True}
    return web.json_response(
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    )


if __name__ == "__main__":
    port, certificate, key = sys.argv[1:]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    app = web.Application()
    app.router.add_post("/{path:.*}", allow)
    loop = uvloop.new_event_loop()
    web.run_app(app, host="127.0.0.1", port=int(port), ssl_context=tls, access_log=None, loop=loop)
