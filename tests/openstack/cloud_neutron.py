"""A Neutron that has nothing. Nova asks it even about servers without a network."""

import json

from werkzeug import Request, Response
from werkzeug.exceptions import NotFound


@Request.application
def neutron(request):
    match request.method, request.path.strip("/").split("/"):
        case "GET", [""]:
            link = {"rel": "self", "href": f"{request.host_url}v2.0/"}
            body = {"versions": [{"id": "v2.0", "status": "CURRENT", "links": [link]}]}
        case "GET", ["v2.0", collection]:
            body = {collection.replace("-", "_"): []}
        case _:
            raise NotFound
    return Response(json.dumps(body), mimetype="application/json")
