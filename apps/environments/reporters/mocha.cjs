// A Mocha reporter that writes a line for each test. It runs in the project's own Mocha, however old.
const fs = require("fs");
const path = require("path");

// Tests may stub these, fake the clock or change the working directory.
const { appendFileSync } = fs;
const { stringify } = JSON;
const later = setTimeout;
const root = process.cwd();
const report = process.env.OVERGRAFT_REPORT;
const write = (record) => appendFileSync(report, stringify(record) + "\n");

function titles(test) {
  return test.parent ? [...titles(test.parent), test.title] : [];
}

function describe(error) {
  const values = error.showDiff ? `\nexpected: ${show(error.expected)}\nactual: ${show(error.actual)}` : "";
  return String(error.stack || error.message || error) + values;
}

function show(value) {
  return require("util").inspect(value, { depth: 6 });
}

module.exports = function (runner) {
  const record = (status) => (test, error) => {
    const file = test.file || (test.parent && test.parent.file) || root;
    const [name, output] = [titles(test).join(" > "), error ? describe(error) : ""];
    console.log(`${status}: ${name}${output && "\n" + output}`);
    write({ file: path.relative(root, file), name, status, output });
  };
  runner.on("suite", (suite) => suite.bail(false));
  runner.on("pass", record("passed"));
  runner.on("fail", record("failed"));
  runner.on("pending", record("skipped"));
  runner.on("end", () => {
    write({ end: true });
    // A server or a timer that a test left behind would keep Mocha alive.
    later(() => process.exit(runner.failures ? 1 : 0), 1000).unref();
  });
};
