-- The pool's changes, each made whole or not at all, whatever other sidecars are doing.
-- ARGV: key prefix, action, then the action's own arguments.
local prefix, action = ARGV[1], ARGV[2]
local rows, entries, owners, buckets = prefix .. 'rows', prefix .. 'places', prefix .. 'bands', prefix .. 'buckets'
local bands, band_size, similar = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local size, first = bands * band_size, 6

local function bands_of(signature)
  local found = {}
  for band = 1, bands do
    found[band] = string.char(band) .. signature:sub((band - 1) * band_size + 1, band * band_size)
  end
  return found
end

-- An entry is the row's signature followed by its bucket's name.
local function enter(id, signature, bucket)
  local claims = {}
  for index, band in ipairs(bands_of(signature)) do claims[2 * index - 1], claims[2 * index] = band, id end
  redis.call('HSET', owners, unpack(claims))
  redis.call('HSET', entries, id, signature .. bucket)
end

local function release_bands(id, entry)
  local mine = bands_of(entry)
  for index, owner in ipairs(redis.call('HMGET', owners, unpack(mine))) do
    if owner == id then redis.call('HDEL', owners, mine[index]) end
  end
end

local function drop(id)
  local entry = redis.call('HGET', entries, id)
  if not entry then return 0 end
  release_bands(id, entry)
  redis.call('ZREM', prefix .. 'bucket:' .. entry:sub(size + 1), id)
  redis.call('HDEL', entries, id)
  return redis.call('HDEL', rows, id)
end

local function has_near_duplicate(signature, mine)
  local checked = {}
  for _, owner in ipairs(redis.call('HMGET', owners, unpack(mine))) do
    if owner and not checked[owner] then
      checked[owner] = true
      local entry, same = redis.call('HGET', entries, owner) or '', 0
      for index = 1, size do
        if entry:byte(index) == signature:byte(index) then same = same + 1 end
      end
      if same >= similar * size then return true end
    end
  end
  return false
end

local function add(id, bucket, cap, time, signature, row)
  local mine = bands_of(signature)
  if redis.call('HEXISTS', entries, id) == 1 or has_near_duplicate(signature, mine) then return 0 end
  local members = prefix .. 'bucket:' .. bucket
  enter(id, signature, bucket)
  redis.call('HSET', rows, id, row)
  redis.call('SADD', buckets, bucket)
  redis.call('ZADD', members, time, id)
  for _, oldest in ipairs(redis.call('ZRANGE', members, 0, -cap - 1)) do drop(oldest) end
  return 1
end

local function sign(id, signature)
  local entry = redis.call('HGET', entries, id)
  if not entry then return 0 end
  release_bands(id, entry)
  enter(id, signature, entry:sub(size + 1))
  return 1
end

local count = 0
if action == 'add' then
  for at = first, #ARGV, 6 do count = count + add(unpack(ARGV, at, at + 5)) end
elseif action == 'sign' then
  for at = first, #ARGV, 2 do count = count + sign(unpack(ARGV, at, at + 1)) end
else
  for at = first, #ARGV do count = count + drop(ARGV[at]) end
end
return count
