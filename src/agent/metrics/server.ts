import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { JobgaugeError, messageOf, reasonOf } from "../../base/errors.js";
import { parseListen } from "../settings.js";
import type { Access, Viewer } from "./access.js";
import { CONTENT_TYPE } from "./exposition.js";

/**
 * When one more client connects, the one that was heard from longest ago is dropped, so that idle clients lock nobody
 * out.
 */
const MOST_CONNECTIONS = 16;
const REQUEST_TIMEOUT_MS = 10_000;
/** An idle connection is kept long enough for a scraper to use it again at the next scrape. */
const IDLE_TIMEOUT_MS = 300_000;
/** An answer is given again for this many times as long as it took to make, which bounds what a flood costs. */
const REUSE_FACTOR = 10;

export interface MetricsServer {
  /** The address that the server is bound to, as HOST:PORT. */
  address: string;
  close(): Promise<void>;
}

function reusing(render: () => Promise<string>): () => Promise<Buffer> {
  let answer: Promise<Buffer> | undefined;
  let goodUntilMs = 0;
  return () => {
    const began = performance.now();
    if (answer && began < goodUntilMs) return answer;
    goodUntilMs = Infinity;
    answer = render()
      .then((text) => Buffer.from(text))
      .finally(() => {
        goodUntilMs = performance.now() + Math.min((performance.now() - began) * REUSE_FACTOR, 1000);
      });
    return answer;
  };
}

/** Throws SOCKET_UNAVAILABLE. */
export async function serveMetrics(
  listen: string,
  access: Access,
  render: (viewer: Viewer) => Promise<string>,
  warn: (problem: string) => void,
): Promise<MetricsServer> {
  const renderers = new Map<Viewer, () => Promise<Buffer>>();
  const metrics = (viewer: Viewer): Promise<Buffer> => {
    if (renderers.size > MOST_CONNECTIONS) renderers.clear();
    const renderer = renderers.get(viewer) ?? reusing(() => render(viewer));
    renderers.set(viewer, renderer);
    return renderer();
  };
  const sockets = new Set<Socket>();
  const respond = async (
    { method, url = "", socket, headers }: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> => {
    const send = (status: number, body: string | Buffer): void => {
      response.writeHead(status, { "content-type": CONTENT_TYPE, "content-length": Buffer.byteLength(body) }).end(body);
    };
    if (sockets.delete(socket)) sockets.add(socket);
    const [path] = url.split("?");
    if (method !== "GET" && method !== "HEAD") return send(405, "Only GET is served.\n");
    if (path !== "/metrics") return send(path === "/" ? 200 : 404, "The jobgauge agent serves /metrics.\n");
    try {
      const viewer = await access(socket, headers.authorization);
      if (viewer !== null) return send(200, await metrics(viewer));
      response.setHeader("www-authenticate", "Bearer");
      return send(401, "Send the bearer token of agent.token_file, or ask from a process on this host.\n");
    } catch (error) {
      warn(`cannot gather the metrics: ${messageOf(error)}`);
      return send(500, "The agent's log says what failed.\n");
    }
  };

  const timeouts = {
    requestTimeout: REQUEST_TIMEOUT_MS,
    headersTimeout: REQUEST_TIMEOUT_MS,
    keepAliveTimeout: IDLE_TIMEOUT_MS,
  };
  const server = createServer({ ...timeouts, connectionsCheckingInterval: REQUEST_TIMEOUT_MS }, (request, response) => {
    void respond(request, response);
  });
  // Each answer that a client has asked for and not read holds memory.
  server.maxRequestsPerSocket = 100;
  server.setTimeout(IDLE_TIMEOUT_MS);
  server.on("connection", (socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)));
    const [oldest] = sockets;
    if (oldest && sockets.size > MOST_CONNECTIONS) sockets.delete(oldest.destroy());
  });

  try {
    const address = parseListen(listen);
    if (!address) throw new Error("expected HOST:PORT");
    await once(server.listen(address), "listening");
  } catch (cause) {
    const message = `cannot listen on ${listen}: ${reasonOf(cause)}. Choose another address with --listen.`;
    throw new JobgaugeError("SOCKET_UNAVAILABLE", message, { cause });
  }
  server.on("error", (error) => warn(`cannot accept a connection: ${reasonOf(error)}`));
  const bound = server.address();
  const host = typeof bound === "object" && bound ? bound.address : "";
  return {
    address: typeof bound === "object" && bound ? `${host.includes(":") ? `[${host}]` : host}:${bound.port}` : listen,
    close: async () => {
      server.close();
      server.closeAllConnections();
      await once(server, "close");
    },
  };
}
