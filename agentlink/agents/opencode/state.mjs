// The files through which the two plugins tell presence.py about this process.
import fs from "node:fs"
import os from "node:os"
import path from "node:path"

const store = (process.env.AGENTLINK_HOME || "~/.agentlink").replace(/^~(?=\/|$)/, os.homedir())
export const folder = path.resolve(store, "clients", "opencode")

// If the store cannot be written, the process's sessions only look closed.
export function publish(kind, record) {
  const file = path.join(folder, `${process.pid}.${kind}`)
  try {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
    fs.writeFileSync(`${file}.new`, JSON.stringify(record), { mode: 0o600 })
    fs.renameSync(`${file}.new`, file)
  } catch {}
}

export function withdraw(kind) {
  try {
    fs.unlinkSync(path.join(folder, `${process.pid}.${kind}`))
  } catch {}
}
