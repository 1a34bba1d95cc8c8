function hash(x) {
  for (let round = 0; round < 4; round++) x = Math.imul(x ^ (x >>> 15), 0x2c1b3c6d);
  return x;
}
let nonce = 1;
while (hash(nonce) >>> 10) nonce++;
postMessage(nonce);
