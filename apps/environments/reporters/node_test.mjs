// A reporter for node:test that writes a line for each test.
import path from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

const line = (record) => JSON.stringify(record) + "\n";
const relative = (file = ".") => path.relative(".", file.startsWith("file:") ? fileURLToPath(file) : file);

export default async function* (events) {
  const open = []; // the suites and tests that have started, from the outermost
  const printed = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") {
      open.splice(data.nesting, Infinity, data);
    } else if (type === "test:stderr") {
      printed.set(relative(data.file), (printed.get(relative(data.file)) ?? "") + data.message);
    } else if (type === "test:pass" || type === "test:fail") {
      const outer = open.slice(0, data.nesting);
      const file = relative((outer[0] ?? data).file);
      const error = data.details?.error;
      const output = error ? inspect(error.cause ?? error, { depth: 6 }) : "";
      // Node reports a file as a test when it has none, or when it fails outside them.
      const isFile = data.nesting === 0 && relative(data.name) === file;
      const isSuite = data.details?.type === "suite";
      if (error && (isFile || (isSuite && error.failureType !== "subtestsFailed"))) {
        yield line({ file, status: "broken", output: (printed.get(file) ?? "") + output });
      } else if (!isSuite) {
        const name = isFile ? "(file)" : [...outer, data].map((test) => test.name).join(" > ");
        yield line({ file, name, status: data.skip || data.todo ? "skipped" : error ? "failed" : "passed", output });
      }
    }
  }
  yield line({ end: true });
}
