-- A desk's changes, each made whole or not at all, whatever other sidecars are doing.
-- ARGV: key prefix, action, then the action's own arguments. desk.py says what each action is for.
local prefix = ARGV[1]
local waiting, tickets, cards = prefix .. 'waiting', prefix .. 'tickets', prefix .. 'cards'
local choices, chosen, outbox = prefix .. 'choices', prefix .. 'chosen', prefix .. 'outbox'
local revisions, offsets = prefix .. 'revisions', prefix .. 'offsets'

-- Redis's clock, since the sidecars' may differ.
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local function read(key, id)
  local raw = redis.call('HGET', key, id)
  return raw and cjson.decode(raw)
end

local function corrected_to(id)
  return tonumber(redis.call('HGET', revisions, id) or 0)
end

local function set_state(id, choice, state)
  choice.state = state
  redis.call('HSET', choices, id, cjson.encode(choice))
  if state ~= 'sending' then redis.call('ZREM', outbox, id) end
end

local function unchoose(id)
  local choice = read(choices, id)
  if not choice then return end
  redis.call('HDEL', choices, id)
  for _, key in ipairs({chosen, chosen .. ':' .. choice.by, outbox}) do redis.call('ZREM', key, id) end
end

local function remove(id)
  local ticket = read(tickets, id)
  if not ticket then return 0 end
  unchoose(id)
  redis.call('ZREM', waiting, id)
  redis.call('ZREM', prefix .. 'at:' .. ticket.partition, id)
  redis.call('HDEL', cards, id)
  redis.call('DEL', prefix .. 'hold:' .. id)
  return redis.call('HDEL', tickets, id)
end

local function offer(id, raw, card)
  local new, old = cjson.decode(raw), read(tickets, id)
  if new.revision < corrected_to(id) or (old and new.revision < old.revision) then return end
  if old and new.revision == old.revision then
    -- What is sent must be what was shown, even if a portal gives one id to two messages.
    local shown, repeated = read(cards, id).message, cjson.decode(card).message
    if shown.title ~= repeated.title or shown.text ~= repeated.text then return end
    -- A repeat keeps its turn and any choice. Only its record is newer, and will expire later.
    redis.call('ZREM', prefix .. 'at:' .. old.partition, id)
  else
    remove(id)
    redis.call('HSET', cards, id, card)
    redis.call('ZADD', waiting, new.time, id)
  end
  redis.call('HSET', tickets, id, raw)
  redis.call('ZADD', prefix .. 'at:' .. new.partition, new.offset, id)
end

local function settle(id, written, by)
  local revision = tonumber(written)
  if revision > corrected_to(id) then redis.call('HSET', revisions, id, written) end
  local ticket, choice = read(tickets, id), read(choices, id)
  if not ticket or ticket.revision >= revision then return end
  if not choice then
    remove(id)
  elseif revision >= choice.revision then
    local ours = revision == choice.revision and by == choice.by
    local published = choice.state == 'sending' or choice.state == 'sent'
    set_state(id, choice, ours and published and 'sent' or 'overtaken')
  end
end

local function is_free(id, visitor)
  local holder = redis.call('GET', prefix .. 'hold:' .. id)
  return redis.call('ZSCORE', waiting, id) and (not holder or holder == visitor)
end

local function let_go(visitor)
  local id = redis.call('GET', prefix .. 'holding:' .. visitor)
  if id and redis.call('GET', prefix .. 'hold:' .. id) == visitor then
    redis.call('DEL', prefix .. 'hold:' .. id)
  end
  redis.call('DEL', prefix .. 'holding:' .. visitor)
end

local function hold(id, visitor, milliseconds)
  let_go(visitor)
  redis.call('SET', prefix .. 'hold:' .. id, visitor, 'PX', milliseconds)
  redis.call('SET', prefix .. 'holding:' .. visitor, id, 'PX', milliseconds)
  return {redis.call('HGET', tickets, id), redis.call('HGET', cards, id)}
end

local actions = {let_go = let_go}

function actions.record(epoch, field, from, to, ...)
  if field ~= '' then
    local held = redis.call('HMGET', offsets, 'epoch', field)
    if held[1] ~= epoch or (held[2] or '0') ~= from then return 0 end
  end
  local values = {...}
  for at = 1, #values, 4 do
    (values[at] == 'offer' and offer or settle)(values[at + 1], values[at + 2], values[at + 3])
  end
  if field ~= '' then redis.call('HSET', offsets, field, to) end
  return 1
end

function actions.take(visitor, milliseconds, wanted)
  local id = wanted ~= '' and wanted or redis.call('GET', prefix .. 'holding:' .. visitor)
  if id and is_free(id, visitor) then return hold(id, visitor, milliseconds) end
  if wanted ~= '' then return nil end
  for start = 0, redis.call('ZCARD', waiting) - 1, 64 do
    for _, each in ipairs(redis.call('ZRANGE', waiting, start, start + 63)) do
      if is_free(each, visitor) and redis.call('SISMEMBER', prefix .. 'skipped:' .. visitor, each) == 0 then
        return hold(each, visitor, milliseconds)
      end
    end
  end
end

function actions.choose(visitor, id, raw, delay)
  local ticket, old, new = read(tickets, id), read(choices, id), cjson.decode(raw)
  if old then
    local published = old.state == 'sending' or old.state == 'sent'
    if not published or old.by ~= new.by or new.revision ~= old.revision + 1 then return 0 end
    new.previous_label, new.state, delay = old.label, 'sending', 0
  elseif not is_free(id, visitor) or new.revision ~= ticket.revision + 1 then
    return 0
  end
  redis.call('ZREM', waiting, id)
  redis.call('DEL', prefix .. 'hold:' .. id)
  redis.call('HSET', choices, id, cjson.encode(new))
  redis.call('ZADD', chosen, now, id)
  redis.call('ZADD', chosen .. ':' .. new.by, now, id)
  redis.call('ZADD', outbox, now + delay, id)
  return 1
end

function actions.undo(visitor, milliseconds, id, by)
  local choice = read(choices, id)
  if not choice or choice.by ~= by or choice.state ~= 'pending' then return 0 end
  unchoose(id)
  redis.call('ZADD', waiting, read(tickets, id).time, id)
  hold(id, visitor, milliseconds)
  return 1
end

function actions.lease(seconds, most)
  local due = {}
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', outbox, '-inf', now, 'LIMIT', 0, most)) do
    set_state(id, read(choices, id), 'sending')
    redis.call('ZADD', outbox, now + seconds, id)
    due[#due + 1] = {id, redis.call('HGET', tickets, id), redis.call('HGET', choices, id)}
  end
  return due
end

function actions.lose(id)
  local choice = read(choices, id)
  if choice and choice.state == 'sending' then set_state(id, choice, 'lost') end
end

function actions.expire(partition, below, most)
  local key, lost = prefix .. 'at:' .. partition, 0
  local ids = redis.call('ZRANGEBYSCORE', key, '-inf', '(' .. below, 'LIMIT', 0, most)
  for _, id in ipairs(ids) do
    redis.call('ZREM', key, id)
    if redis.call('ZSCORE', waiting, id) then lost = lost + remove(id) end
  end
  if lost > 0 then redis.call('INCRBY', prefix .. 'expired', lost) end
  return {#ids, lost}
end

function actions.tidy(seconds, most)
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', chosen, '-inf', now - seconds, 'LIMIT', 0, most)) do
    if not redis.call('ZSCORE', outbox, id) then remove(id) end
  end
end

function actions.drop(...)
  local count = 0
  for _, id in ipairs({...}) do
    count = count + remove(id)
    redis.call('HDEL', revisions, id)
  end
  return count
end

return actions[ARGV[2]](unpack(ARGV, 3))
