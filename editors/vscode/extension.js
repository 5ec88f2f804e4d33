// Starts weft lsp for YAML files. All features are the server's.
const vscode = require('vscode');
const { LanguageClient } = require('vscode-languageclient/node');

let client;

exports.activate = () => {
  const settings = vscode.workspace.getConfiguration('weft');
  const server = {
    command: settings.get('path'),
    args: ['lsp', ...settings.get('crds').map((path) => `--crds=${path}`)],
  };
  client = new LanguageClient('weft', 'Weft', server, {
    documentSelector: [
      { scheme: 'file', language: 'yaml' },
      { scheme: 'untitled', language: 'yaml' },
    ],
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
