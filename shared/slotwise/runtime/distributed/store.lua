-- Every operation on a fold's state, each one atomic. `store.py` describes the keys.
local base = KEYS[1]
local operation = ARGV[1]
local CHANGES_KEPT = 20000

local function key(kind, list)
  return base .. ':' .. kind .. (list and ':' .. list or '')
end

-- A restart or a failover may have lost writes, so a partition is vouched for to one server run.
-- A promotion begins a run too: `master_replid2` is zero until the first, and changes with each.
local function server_run()
  local replication = redis.call('INFO', 'replication')
  if string.find(replication, 'role:slave', 1, true) then
    error({err = 'READONLY this server is a replica'})
  end
  local process = string.match(redis.call('INFO', 'server'), 'run_id:(%w+)') or 'unknown'
  return process .. (string.match(replication, 'master_replid2:0*(%x*)') or '')
end

local function field(name, partition)
  return redis.call('HGET', base, name .. ':' .. partition)
end

local function partition_count()
  return tonumber(string.match(redis.call('HGET', base, 'layout') or '', '^%d+'))
end

local function require_current(hash)
  local count = partition_count()
  if not count or field('current', hash % count) ~= server_run() then
    error({err = 'BEHIND the state is being brought up to date'})
  end
end

-- Each save or rebuild starts a generation: in another, a list may stand elsewhere at one offset.
local function require_position(partition, position)
  if (field('next', partition) or '') .. '/' .. (field('generation', partition) or '') ~= position then
    error({err = 'MOVED_ON the partition is not where its worker left it'})
  end
end

-- The token changes with each step, which shows if Redis went back to a dump made meanwhile.
local function advance_rebuild(partition, token, next_token)
  if field('rebuild', partition) ~= token then
    error({err = 'MOVED_ON another worker is rebuilding the partition'})
  end
  redis.call('HSET', base, 'rebuild:' .. partition, next_token)
end

-- Epoch, offset, the offset before which changes are forgotten, and the sizes of the list's two
-- keys. The first release wrote no sizes.
local function checkpoint(list)
  return string.match(redis.call('HGET', key('lists'), list) or '', '(%d+) (%d+) (%S+)(.*)')
end

local function sizes(list)
  local records = redis.call('HLEN', key('records', list))
  return string.format(' %d %d', records, redis.call('ZCARD', key('changes', list)))
end

local function count_lists()
  redis.call('HSET', base, 'lists', redis.call('HLEN', key('lists')))
end

local function set_checkpoint(list, epoch, offset, floor)
  local text = string.format('%s %s %s%s', epoch, offset, floor, sizes(list))
  if redis.call('HSET', key('lists'), list, text) == 1 then count_lists() end
end

local function is_intact(list)
  local epoch, _, _, written = checkpoint(list)
  return not epoch or written == '' or written == sizes(list)
end

-- With no position the partition is closed to readers, and its worker rebuilds it.
local function condemn(partition)
  for _, name in ipairs({'next:', 'current:', 'rebuild:'}) do
    redis.call('HDEL', base, name .. partition)
  end
end

-- Nothing says whose the missing lists were.
local function check_lists()
  if redis.call('HLEN', key('lists')) < tonumber(redis.call('HGET', base, 'lists') or 0) then
    for partition = 0, (partition_count() or 0) - 1 do condemn(partition) end
    count_lists()
  end
end

local function require_intact(partition, list, code)
  if not is_intact(list) then
    condemn(partition)
    error({err = code .. ' records are missing'})
  end
end

-- If Redis lost only a list's checkpoint, its records are left over from another position.
local function prepare_write(partition, list)
  require_intact(partition, list, 'MOVED_ON')
  if not checkpoint(list) then redis.call('UNLINK', key('records', list), key('changes', list)) end
end

local function require_readable(list, hash)
  require_current(hash)
  require_intact(hash % partition_count(), list, 'BEHIND')
end

local function forget_changes(list, through)
  local epoch, offset, floor = checkpoint(list)
  if not epoch or not is_intact(list) then return end
  if redis.call('ZREMRANGEBYSCORE', key('changes', list), '-inf', through) > 0 then
    floor = math.max(tonumber(floor), math.min(tonumber(offset), tonumber(through)))
    set_checkpoint(list, epoch, offset, string.format('%d', floor))
  end
end

local function whole(list)
  local epoch, offset = checkpoint(list)
  return epoch and {epoch, offset, 1, redis.call('HGETALL', key('records', list))} or false
end

local operations = {}

function operations.ping()
  server_run()
  return string.match(redis.call('INFO', 'memory'), 'maxmemory_policy:([%w-]+)') or ''
end

function operations.lists()
  local count, run, current = partition_count() or 0, server_run(), {}
  for partition = 0, count - 1 do
    if field('current', partition) == run then current[#current + 1] = partition end
  end
  return {count, current, redis.call('HGETALL', key('lists'))}
end

function operations.get(list, hash)
  require_readable(list, hash)
  local values = {}
  for i = 4, #ARGV do values[i - 3] = redis.call('HGET', key('records', list), ARGV[i]) end
  return values
end

function operations.read(list, hash, since_epoch, since_offset)
  require_readable(list, hash)
  local epoch, offset, floor = checkpoint(list)
  if epoch ~= since_epoch or tonumber(since_offset) < tonumber(floor) then return whole(list) end
  local records = {}
  local changed = redis.call('ZRANGEBYSCORE', key('changes', list), '(' .. since_offset, '+inf')
  for i, name in ipairs(changed) do
    records[2 * i - 1], records[2 * i] = name, redis.call('HGET', key('records', list), name)
  end
  return {epoch, offset, 0, records}
end

function operations.load(partition, position, list)
  require_position(partition, position)
  require_intact(partition, list, 'MOVED_ON')
  return whole(list)
end

function operations.names(partition, position)
  require_position(partition, position)
  return redis.call('HKEYS', key('lists'))
end

function operations.status(partition)
  return {
    field('next', partition),
    field('generation', partition),
    redis.call('HGET', base, 'layout'),
    server_run(),
    field('current', partition),
    field('snapshot', partition),
  }
end

function operations.mark(partition, position, name, value)
  require_position(partition, position)
  redis.call('HSET', base, name .. ':' .. partition, value)
end

-- After the generation, for each list: its id, epoch, offset, a count, and that many pairs.
function operations.save(partition, position, next_position, generation)
  require_position(partition, position)
  local i = 6
  while i <= #ARGV do
    local list, epoch, offset, count = ARGV[i], ARGV[i + 1], ARGV[i + 2], tonumber(ARGV[i + 3])
    local records, changes = key('records', list), key('changes', list)
    prepare_write(partition, list)
    i = i + 4
    for _ = 1, count do
      if ARGV[i + 1] == '' then
        redis.call('HDEL', records, ARGV[i])
      else
        redis.call('HSET', records, ARGV[i], ARGV[i + 1])
      end
      redis.call('ZADD', changes, offset, ARGV[i])
      i = i + 2
    end
    local _, _, floor = checkpoint(list)
    set_checkpoint(list, epoch, offset, floor or '-1')
    local oldest = redis.call('ZREVRANGE', changes, CHANGES_KEPT, CHANGES_KEPT, 'WITHSCORES')
    if oldest[2] then forget_changes(list, oldest[2]) end
  end
  redis.call('HSET', base, 'next:' .. partition, next_position, 'generation:' .. partition, generation)
end

function operations.forget_changes(through)
  for i = 3, #ARGV do forget_changes(ARGV[i], through) end
end

function operations.begin_rebuild(partition, position, token, layout)
  require_position(partition, position)
  redis.call('HDEL', base, 'next:' .. partition, 'current:' .. partition, 'snapshot:' .. partition)
  redis.call('HSET', base, 'rebuild:' .. partition, token, 'layout', layout)
  return redis.call('HKEYS', key('lists'))
end

function operations.drop_list(partition, token, next_token, list)
  advance_rebuild(partition, token, next_token)
  redis.call('UNLINK', key('records', list), key('changes', list))
  redis.call('HDEL', key('lists'), list)
  count_lists()
end

function operations.fill_list(partition, token, next_token, list, epoch, offset)
  advance_rebuild(partition, token, next_token)
  prepare_write(partition, list)
  for i = 8, #ARGV, 2 do redis.call('HSET', key('records', list), ARGV[i], ARGV[i + 1]) end
  set_checkpoint(list, epoch, offset, offset)
end

function operations.end_rebuild(partition, token, next_token, position)
  advance_rebuild(partition, token, next_token)
  redis.call('HDEL', base, 'rebuild:' .. partition)
  redis.call('HSET', base, 'next:' .. partition, position, 'generation:' .. partition, next_token)
end

check_lists()
return operations[operation](unpack(ARGV, 2, math.min(#ARGV, 7)))
