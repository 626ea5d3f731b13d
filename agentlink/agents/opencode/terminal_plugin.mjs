// Tells which session a terminal shows, and wakes that one with the messages that delivery.py leaves for it.
import fs from "node:fs"
import path from "node:path"
import { folder, publish, withdraw } from "./state.mjs"

const POLL_MS = 250
const STARTING_MS = 30_000
const inbox = path.join(folder, "inbox")

async function tui(api) {
  let shown
  let quietUntil = 0

  async function look() {
    const route = api.route.current
    let session = route.name === "session" ? api.state.session.get(route.params.sessionID) : undefined
    const isMain = session && !session.parentID
    while (session?.parentID) session = api.state.session.get(session.parentID)
    const id = session?.id ?? ""
    if (id !== shown) publish("screen", { session: (shown = id) })
    if (!isMain || Date.now() < quietUntil) return
    if ((api.state.session.status(id)?.type ?? "idle") !== "idle") return // it would take over the running turn
    if (session.revert) return // it would make the user's /undo final
    const name = fs.readdirSync(inbox).sort().find((name) => name.startsWith(`${process.pid}.${id}.`) && name.endsWith(".json"))
    if (!name) return
    const { text, limits } = JSON.parse(fs.readFileSync(path.join(inbox, name), "utf8"))
    fs.unlinkSync(path.join(inbox, name)) // this throws if the sender has taken it back
    quietUntil = Date.now() + STARTING_MS // the call returns before the session is busy
    await api.client.session.promptAsync({
      sessionID: id,
      agent: session.agent, // without it, a session in plan mode would switch to build
      model: session.model && { providerID: session.model.providerID, modelID: session.model.id },
      variant: session.model?.variant === "default" ? undefined : session.model?.variant,
      parts: [{ type: "text", text, metadata: { agentlink: limits } }],
    })
  }

  api.event.on("session.idle", ({ properties }) => properties.sessionID === shown && (quietUntil = 0))
  const timer = setInterval(() => look().catch(() => {}), POLL_MS)
  api.lifecycle.onDispose(() => {
    clearInterval(timer)
    withdraw("screen")
  })
}

export default { id: "agentlink", tui }
