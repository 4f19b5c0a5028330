/** The server's questions are choices from a list, which suit a quick pick better than a row of buttons. */

import * as vscode from "vscode";
import { type LanguageClient, ShowMessageRequest } from "vscode-languageclient/node";

/** Call it once the client has started, as starting installs the default handler. */
export function askInQuickPicks(client: LanguageClient): void {
  client.onRequest(ShowMessageRequest.type, async ({ message, actions = [] }) => {
    const items = actions.map((action) => ({ label: action.title, action }));
    const picked = await vscode.window.showQuickPick(items, { title: message, ignoreFocusOut: true });
    return picked?.action ?? null;
  });
}
