// Hands OpenCode's events to `agentlink hook opencode`, and applies the replies. hooks.py has their meaning.
// OpenCode neither catches nor times out a plugin, and shows what one prints. So this catches all, and prints nothing.
import { spawn } from "node:child_process"
import { publish, withdraw } from "./state.mjs"

const HOOK_TIMEOUT_MS = 10_000
const WATCHED_TOOLS = ["bash", "edit", "write", "multiedit", "apply_patch", "task"]
// Those prompted in this process, in any of its folders, by id.
const sessions = new Map()
let folders = 0

// One JSON object in, and one out. Any failure is an empty reply.
function run([program, ...args], payload) {
  return new Promise((resolve) => {
    const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] })
    const timer = setTimeout(() => (child.kill("SIGKILL"), resolve("")), HOOK_TIMEOUT_MS)
    const chunks = []
    const finish = () => (clearTimeout(timer), resolve(Buffer.concat(chunks).toString()))
    child.on("error", finish).on("close", finish)
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  })
    .then((text) => JSON.parse(text) ?? {})
    .catch(() => ({}))
}

const guarded =
  (handler) =>
  async (...args) => {
    try {
      await handler(...args)
    } catch {}
  }

const isWaiting = (state) => state === "approval" || state === "question"

function publishStates() {
  const states = {}
  for (const { root, state } of sessions.values()) {
    if (state !== "idle" && !isWaiting(states[root])) states[root] = state
  }
  publish("running", { program: process.argv0, headless: process.argv.slice(2).includes("run"), sessions: states })
}

// False if nothing changed: OpenCode repeats its status events.
function setState(session, state) {
  if (session.state === state) return false
  session.state = state
  publishStates()
  return true
}

// Our rules go first, so that any of the user's overrules them.
function withRules(permission, tools, action) {
  const given = typeof permission === "string" ? { "*": permission } : (permission ?? {})
  const ours = tools.map((tool) => [`agentlink_${tool}`, action]).filter(([name]) => !(name in given))
  return { ...Object.fromEntries(ours), ...given }
}

export const plugin = (options) => async ({ client, directory }) => {
  folders += 1
  publishStates()

  function send(session, name, fields) {
    const subagent = session.id === session.root ? {} : { agent_id: session.id, agent_type: session.agent }
    return run(options.hook, { hook_event_name: name, session_id: session.root, cwd: directory, ...subagent, ...fields })
  }

  // For an event that OpenCode does not await. What comes next in the session waits for it.
  function report(session, name) {
    session.reported = session.reported.then(async () => keep(session, await send(session, name)))
  }

  function keep(session, { context }) {
    if (context) session.unsaid.push(context)
  }

  async function rootOf(id) {
    const parent = (await client.session.get({ path: { id } })).data?.parentID
    return parent ? rootOf(parent) : id
  }

  // A session is met at its first prompt in this process. Nothing else tells of its start or its resume.
  function meet(id, agent) {
    const session = { id, root: id, agent, directory, state: "idle", unsaid: [] }
    session.reported = rootOf(id).then((root) => (session.root = root), () => {})
    return sessions.set(id, session).get(id)
  }

  const beforeTool = guarded(async ({ tool, sessionID, callID }, { args }) => {
    const session = sessions.get(sessionID)
    // Always overwritten, since the model sees it in its history.
    if (tool.startsWith("agentlink_")) args._caller = session?.root ?? sessionID
    if (!WATCHED_TOOLS.includes(tool)) return
    const { briefing } = await send(session, "before_tool", { tool, tool_use_id: callID, args })
    if (briefing) args.prompt += `\n\n${briefing}`
  })

  return {
    config: guarded((config) => {
      const own = config.mcp?.agentlink
      const environment = { ...own?.environment, AGENTLINK_OPENCODE_SERVER: "1" }
      const guarded = [...options.ask, "delegate_task"] // which no install allows
      config.permission = withRules(config.permission, guarded, "ask")
      // The general rules also reach this agent, and would open tools to it that it is denied.
      const explore = config.agent?.explore
      const permission = withRules(explore?.permission, guarded, "deny")
      config.agent = { ...config.agent, explore: { ...explore, permission } }
      config.mcp = { ...config.mcp, agentlink: { type: "local", command: options.server, ...own, environment } }
    }),

    "chat.message": guarded(async ({ sessionID: id }, { message, parts }) => {
      const said = parts.filter((part) => !part.synthetic && !part.ignored)
      if (!said.length) return
      const isNew = !sessions.has(id)
      const session = sessions.get(id) ?? meet(id, message.agent)
      const fromPeer = said.find((part) => part.metadata?.agentlink)?.metadata.agentlink
      session.nextLimits = fromPeer
      if (fromPeer) session.limits = fromPeer
      if (session.state === "idle") session.turn = message.id
      if (fromPeer) setState(session, "starting")
      await session.reported
      if (session.id !== session.root) keep(session, await send(session, "subagent_start"))
      else {
        if (isNew) keep(session, await send(session, "start"))
        const prompt = said.map((part) => part.text ?? part.prompt ?? "").join("\n").trim()
        keep(session, await send(session, "prompt", { prompt, turn_id: session.turn }))
      }
      keep(session, { context: fromPeer?.refusal })
      const text = session.unsaid.splice(0).join("\n\n")
      const last = parts.map((part) => part.id).sort().at(-1) // parts are read back in the order of their ids
      if (text) parts.push({ id: `${last}a`, sessionID: id, messageID: message.id, type: "text", synthetic: true, text })
    }),

    // Before each model call. Only here can a user's prompt take over from a peer's, and a turn go on after compaction.
    "experimental.chat.system.transform": guarded(async ({ sessionID }, { system }) => {
      const session = sessions.get(sessionID)
      session.limits = session.nextLimits
      await session.reported
      system.push(...session.unsaid)
    }),

    "shell.env": guarded(({ sessionID }, { env }) => {
      if (sessionID) env.AGENTLINK_OPENCODE_SESSION = sessions.get(sessionID)?.root ?? sessionID
    }),

    // The one place that throws, which blocks the tool. It needs no Python, so that it holds when the hook fails.
    "tool.execute.before": async (call, given) => {
      const limits = sessions.get(call.sessionID)?.limits
      if (limits?.tools && !limits.tools.includes(call.tool)) throw new Error(limits.refusal)
      await beforeTool(call, given)
    },

    "tool.execute.after": guarded(async ({ tool, sessionID, callID, args }, result) => {
      const session = sessions.get(sessionID)
      const details = WATCHED_TOOLS.includes(tool) ? { args, output: result.output, metadata: result.metadata } : {}
      const reply = await send(session, "after_tool", { tool, tool_use_id: callID, ...details })
      keep(session, reply)
      const text = session.unsaid.splice(0).join("\n\n")
      if (reply.output) result.output = reply.output
      if (text && result.content) result.content.push({ type: "text", text }) // an MCP tool's
      else if (text) result.output += `\n\n${text}`
    }),

    event: guarded(({ event: { type, properties } }) => {
      const session = sessions.get(properties.sessionID)
      if (!session) return
      const isMain = session.id === session.root
      const status = type === "session.status" ? properties.status.type : ""
      const failedToStart = type === "session.error" && session.state === "starting"
      if (type === "permission.asked") setState(session, "approval") && report(session, "permission")
      else if (type === "question.asked") setState(session, "question")
      else if (/^(permission|question)\.(replied|rejected)$/.test(type)) isWaiting(session.state) && setState(session, "busy")
      else if (status === "idle" || failedToStart) setState(session, "idle") && report(session, isMain ? "stop" : "subagent_stop")
      else if (status) setState(session, "busy")
      else if (type === "session.compacted" && isMain) report(session, "compacted")
    }),

    dispose: guarded(async () => {
      const own = [...sessions.values()].filter((session) => session.directory === directory)
      for (const session of own) {
        if (session.id === session.root) report(session, "end")
        sessions.delete(session.id)
      }
      if (--folders) publishStates()
      else withdraw("running")
      await Promise.all(own.map((session) => session.reported))
    }),
  }
}
