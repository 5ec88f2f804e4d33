-- Edits the tutorial's files through Neovim's own client. An error ends Neovim with exit code 1.

local function await(what, done)
  assert(vim.wait(30000, done, 10), 'waited in vain for ' .. what)
end

local function has(text)
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n'):find(text, 1, true) ~= nil
end

local function go_to(pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern) > 0, 'the buffer lacks ' .. pattern)
end

local function open(name)
  vim.cmd.edit(name)
  await('the server', function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
end

local function ask(method)
  local client = vim.lsp.get_clients({ bufnr = 0 })[1]
  local answer = assert(client:request_sync(method, vim.lsp.util.make_position_params(0, client.offset_encoding), 30000, vim.api.nvim_get_current_buf()))
  assert(not answer.err, vim.inspect(answer.err))
  return answer.result
end

-- The slip is underlined, and the quick fix mends it.
open('instance.yaml')
await('two diagnostics', function() return #vim.diagnostic.get(0) == 2 end)
go_to('greting')
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title == 'Change greting to greeting' end })
await('the fix', function() return has('greeting: Hello') and #vim.diagnostic.get(0) == 0 end)

-- Completion in a line that is half typed. The emoji is four bytes, two UTF-16 units and one character.
open('rgd.yaml')
vim.o.virtualedit = 'onemore'
go_to('index.txt')
vim.api.nvim_set_current_line('          index.txt: "😀 ${schema.spec.gr')
vim.fn.cursor(0, vim.fn.col('$'))
local item = vim.iter(ask('textDocument/completion')):find(function(offered) return offered.label == 'greeting' end)
assert(item and item.documentation == 'What the page says.', vim.inspect(item))
vim.lsp.util.apply_text_edits({ item.textEdit }, vim.api.nvim_get_current_buf(), 'utf-16')
await('an error about the open quote', function() return #vim.diagnostic.get(0) > 0 end)
vim.api.nvim_set_current_line(vim.api.nvim_get_current_line() .. '}"')
assert(has('"😀 ${schema.spec.greeting}"'), vim.api.nvim_get_current_line())
await('the error to go', function() return #vim.diagnostic.get(0) == 0 end)

go_to('readyReplicas')
assert(ask('textDocument/hover').contents.value:find('readyReplicas: int'))

go_to('page.metadata.name')
vim.lsp.buf.definition()
await('the jump', function() return vim.api.nvim_get_current_line() == '    - id: page' end)

go_to('id: \\zsserver')
local references
vim.lsp.buf.references(nil, { on_list = function(list) references = list.items end })
await('the references', function() return references ~= nil end)
assert(#references == 4, vim.inspect(references))

go_to('spec.\\zsgreeting')
vim.lsp.buf.rename('welcome')
await('the rename', function() return has('"😀 ${schema.spec.welcome}"') and not has('greeting') end)
vim.cmd.wall()
