// Tells VS Code how to start the debug adapter. All the debugging is clivm's.
const { spawnSync } = require("node:child_process");
const vscode = require("vscode");

/**
 * @param {vscode.DebugSession} session
 * @returns {vscode.DebugAdapterExecutable}
 */
function createDebugAdapterDescriptor(session) {
    /** @type {string[]} */
    const given = session.configuration.adapterCommand ?? [];
    const [command = vscode.workspace.getConfiguration("clivm").get("path", "clivm"), ...args] = given;
    // VS Code would end the session without a word.
    if (spawnSync(command, ["--version"]).error) throw new Error(`Cannot run ${command}. Put it on PATH, or set clivm.path.`);
    return new vscode.DebugAdapterExecutable(command, [...args, "--debug-adapter"]);
}

/**
 * Without a launch.json, the configuration is empty. For null, VS Code opens that file with a sample in it.
 * @param {vscode.WorkspaceFolder | undefined} folder
 * @param {vscode.DebugConfiguration} configuration
 */
function resolveDebugConfiguration(folder, configuration) {
    return configuration.request ? configuration : null;
}

/** @param {vscode.ExtensionContext} context */
exports.activate = (context) => {
    context.subscriptions.push(
        vscode.debug.registerDebugConfigurationProvider("clivm", { resolveDebugConfiguration }),
        vscode.debug.registerDebugAdapterDescriptorFactory("clivm", { createDebugAdapterDescriptor }),
    );
};
