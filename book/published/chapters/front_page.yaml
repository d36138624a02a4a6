announcement: ''
problem:
  caption: "Training images drawn at random, 3 of them among those with a wrong vote,\
    \ which is marked \u2260. The network gets them at 32 pixels a side."
  cards:
  - label: ship
    other_votes: 0
    picture: data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAHh0lEQVR4nF2Wy5McRxHGvy+rqh/z3JnVrlYPLGSFw1iBD0Rw5J/lyD/AlRsQvmACMDhskGUJaXel1c5Mz/SzKpNDz8oR1KU7uqIr8/syo/LH339jcRhAGKAAADMj4QgCJESEJBxAqNEMoDodtOslm0R4UzMzAob/XyQ9OL6JCB0MgAGmRpiZqZqZgbQkIoQZYeKR+sP121f3H37q80U0AmZ2l8p4yF007wTmPUkRCMe4Y0jEqKpjSElKJHioxcE0MjUnc5dLikkBoQhtlAuSqh8VwJuN9oyZc/xqhgQDSAKAGoyAJmi3vblSxNWJBmljt6s6ZTkLIYzeivDuLwJQNa+KpABNDc503E4pmfBOkRmEoDBtPlw5DJOy8Gzb2EY0sKlwtBMgTAGYkbyriI+KZDBCQBhphMWUapPgQoGxfoSjZjGy7earRTY94dCtZm20E++nAzyONR6VfjycJLxwnyyZiVkwzWAmiJnXzoZkQpgBBtDMtFmvS8n7PlW5eUFn1kU9jObfNRE/Pkftnk0TkBsz1aTY0whrfT6I5EOimRIwgsCA5H0y1poiUQCtptbgQDFzBhI0JP7UQSDg//yH3z16/NmDR8/UaSgxNPj66788e/r4/JMvNCazZGpmCsqgJpRMOCQbhiHPhSkzo7k9LBDeTMAEKm3sEJD033372x9fLR8+ejJb31O/cOlkc7PbLEgZ+pjKovDeuyDOB3FTb7FEp5KSCa0JLjmJKgNMaVBzMLsTcCysDynrd/sf9v8sTycow2r67NHDL3Kfrt58tdld1nUdh6EofMjzvLiYhfLp+ayi7zterJt9va2l9HlpmhXZMoQp4UUcRQiSpIgP+eeMOxfCl5//6vTBcvtuo/FQ7Q8DtsbmUF1dX75FGgCjem9affaky2W73T1/9vgf/3pVR1uf3Ds0KeSLcrrK8+VkspyUsyyb5Pk0y2Z+tn7YDzPn8+fPf/PJo4vXr75v26ptD1FP2/phmU79cNo0TVXtVA9kV3eYL8vtzbX2qdlfHZqqtHdDjO+uahMn3pwHkYkE7wvxmVcU6sT7iWd5Ol+6Tz5PaYh9W+/3u6oR3L+6+daGZjLtY9yFrBt8meezwlfiZpP5OnkR7+aTUPcfEgYRsQQ1qHFooVDfRemTO1udrIqioF2cPw650z69327d7vDiJt6mQl0xK/0knCmqVoc8X90/i1k2n69+ZsVcYkPXF+U8pgMsaBK1BIKkJfpo0WK3dh03r17/+1358Bc+m2pb31Sb22p/9d+XIdWkIGHoU0SiAvD31hdtP6iddEk09oVgtjjr2k3S2yHuHcUsmqml6FWSQ6s3P9z+pz35+VMuH/T7ztq9dW2odvr2R75+6fMslrk5xxBU2XbN2dlJdXOINulUIF4oq9kky1vDIfihaapqv4nxIH7rYWTID2++e/3yb/bLL6cdTy6eFKt1vS7KmXftpv7uH6V3mnmZlm4+80VWzw+zpxfXt5X37t7JmiyySZnnWRbC9c0O/YFuMGkLXydpPRIjfEq099t3f/rj5d+/8ecPJxcPy7OLrCg+PZ3Ofv282267m9tt9aGt3ifBZvNjOjud7pr87fvCTxJDPpn0Q58tFrOm57Cr1ZnlCpds6ZlgZBOmB2azruHwIVXV5sX3exdcURSn68frma5Le7BsDof9rur7vmP74q9fTRensrkxlTLJcjKLXTefz09hzsUXKDduqZIA8U4ZycpNXrbQrj1dzieq3qKmOg7VsN8kyS33UsjShdMshBCM+VD3Pm7uUVrRxse5VaHw3rdl0/RVc5mfcTJPomrmJUHJOpvp6vHuvS0O8dzHVQZfuCB+oq7odOi7bZ96kXHyBIeJp3RdSfFpEI98UMlSVpa+sboZGnKY+mQJpp7JjNZKhvtP3Pqs3707bC6v6+2y6k+yPOW5emTCdXQ0CCBEzDBQhSYYAmUVs0ypIZysz4eUvbntayl7BFgnan7AIGYeiOJSOSvKvF+u+3pX3Vxe7m/L+vY08HxaLEPI6B2cU0pPJhEZJ7iAgQYdxFpzg7vWsMlzaBIAlvyAgUAwMSRNsTVjKN16Vq7vx+q2vrncHrZX9WGlh4UvVqFY+DyDD4AoaTRYkkggHuKbb75Hq9tQtE5EIwGDebtbgKoZ70bdgRObZC5fpNh09e1ue4P9rtzvF9yv6GaUmfMzEe8dipTDBRIRVwMO0wwCqoIG0JtBVc1AMZERUsxSUmsVOoiyEBZrWZyErmZbtYftdVVJ3ciuLaJm0Mxzaq6kT7CrYr49v1CowBIV4916nNejjCPcmbeOjAqFxUjXhpD8nNMyrNY69H3Xan04tJ02jet73wwcUjv0mC6knCRL3qAGGP1HohxNGm9BADqSqdHMkRSqgi1Dx8BQMCxklgQqmpDMolpSs8QwabwXi15VKTTxtEjVo/Om5JHmTEAIQJiIWaAdWRAEXDKNpiJijvDCDAQVhjFLWDqiV/JQhaWPlHHEMhr1yI8jSR7ds2gAnANhUIONe0cyNyMpBgBxTBjmQRy9P/YSlKNRpmqqiiOkfsRIwBI9CaiOJ/Mjr9tPTHRc/wNtjf4yor0yagAAAABJRU5ErkJggg==
    votes:
    - - ship
      - 3
  - label: horse
    other_votes: 0
    picture: data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAJ/ElEQVR4nJWP2W9c933Ff9vd19k55JAc0qRESqRkO1JlOHCsIAvSxkCLFigKtECfuqCo0b71PzD6nAAx0tcmLgIDdYIWCRIjCbIg8UKJEkWKtCSumhnOeu/cO3e/9/f79UGF0deep+8BzvdzcCDnHPz/VRRFmqaapr2wPGdJnHzwwQdxknzzj99qzDWiOD44OOh2uwQAwDnnnEMIIYQvLADgxf258jznnAuCwBlL8wxhnFPaG/TzLEvjRJXkXrcniPjKxnbnosMZ8Gf+w929/uUlecGilL74BwBQSimlhBCM8ecFGOMXGYgQQhgRgkVh1J3s7OwMOt2Srp+fXyCMkiSahcGb6t0kSQb954auEgAAYwwAgBH6nBUnMYTw/xZABNGLkQBijCFE+4eH3/vev+/v71UtS4Go2+22l5dn3gRhvtKesyxLFIpO99n/QimlHIAoDH3fHzqT7niY0QJwwCnjlHHGOMsAzDkvGKUE4UdPjr/17X/79Hef3txYubnZkmEGPJ+5IxNHvtvbe3jv+flp1S5Fswh9voAzlud5fzB4uLfnTqdxlsZJzADPaEEZYwzEYcoYQATvP/7sX9955/nx8dfvvvEv//z2+tLcbPT82tKCifC8Xf2Hv/3HRnVhPPACP1dEmxRFURSFLMscAN00++MRwbi9sIggnPheUeQXFxcL8wuNUhUBAUHh4aODd9991+ucrzXt2zfWy5paMax6yVI40kTTHQSmXp9v8s8On7iOpyo2yrIMAJDE8Ww2m8y8wWi4vrbWrNVVSRYJccaTNEldxwmCAAJ++HD3+9/9TjEZ/MHVlbJIi9ngwUe/G3ZHac5df2KU1fF49F8//NFye6W9shpFcRzHsCjyieO89/33jp4+Wb66vnnlaknVbE2fjMZ5nouCkGYZIcQqm+fHz47u7WSuo0tSpV5xpr0w8ecarctJ8stf/1bD2Y3taxvbt+6+9adDZ/rsybHreP3hiEDMd/d233v/B0nBjvvDzc1ro37n0d4+CCOW5aqsUoiQqnjhzJ0MS6qqCgKkhYDg6vrVIPLcbt8f+wvziypKhuPJ19bXVq5vnv/iQ1kjNlezXEGgyE1NvbaxoYqiLpJf/fTH+x/9VqWRTgMpcZTY1bIZmA6tPF4v29dXFkqmZJfU9lpbUpUbr7yqarKhktu3tu68fnsWx/cf7CZRoOv2YDA6OzlVZIUgRl9aXHz77/9u79H+waOHnaMDtWrZa6tAlN3CQzhDGCiqqiuagGG1bmbxKMxSTFg68Z4/9QUC6jWjtdKcRWF5vnk5Glx2h6GXAAoXmgtL7WUUJcFwMhyM+rfv3EqDUGKAUH5+cdZYnq+0ahnMZEMu10p+7BtVa9DvZoHvDS4PH+xEg8vksmcSJICiWiq3Vjb+8E/+AgrKz3/24fnJCYF882r79q0tErNs5DvdSf/jB7uHT55JYWQjdPKsh0zp9S/e9vwHGQQFRmLVdrKkPxwqlOlEdoYjSVEBBJKlGqKcxZRodtXSl1cmc426gKAziRSFn588RG6YZjmrl2oKFuMgpxlMYub62e/vPb6YhOezMELY82e2YQXTyXjQccZjS7FBnA96fd8PVFFpL6zYZllTFFUmy0v1kslLBsFIePz06ZPzz8jjvf2DB49USWpWa7Iq0ziKEYCq8sne45D8p6pIpVpjoTkfBIFkGJ3xWKBYKzcVy+4MBl4czbeX5uxSBqE7HevEDryhUCBdKXMOJu4051NyefyUsKxilf3AhRLr9PvEgOVWo+ieHZ53bEsLfv2b+NUYQH7n9Tuo0ry3sxuK2kK9UVlsu8PL7nC0vMnjaAolLZi5aRL4HAMgtxbnJIWHiUhsguYW56MkjmfO3S+99h/vXxycPtna2LQrlcHUVQ3jvDPYJUd6Sds/7ZydXDy7HAcAMyptri7ffPN6zVIJgnkSSLrqJ75lyppmCoKaF5EqS4bWJKTIpkPPj0MC0Sub1++tr/74Z7/QT88Uxbhz67UbW9dBGOXOdBI4rhvY5flvvHVNlVDR8y/OehVZbpfLWRD4Mx8BXgiQF7kgihjjIktFgZiaQebrRpzIBalyREa9vtObIEBOO70b25tv/dGXG+WqVHCZA8ZpmOcUIkUSeZ5ePu8c3N/75c6nfuLd3LxqCloKQJokMhFMglxvenR0kuaFYRpElhFgWDDNSRD98Cc/eXr+nCgywHR1tdW0VJjM8iRXFU2VZSyAAnJEc0nEta21taXF/Qf7Z8dHW1vX52r1KciCaRwEoaVK7th9/4P/dpN8ca2NbLskiqIkisfnZ58cHYaQUQyssrl9da1lmmVJxFkiAqpKhBYZp4UiiwIEFiJNy351e7tWL588P4EiKpcsQxJliZSqpZX1l+zGXIoIMSpEEARVUwVVLQAIGM05z7JUwfrLV9bnKza19Ng2EMJJWqiikAFmm7pJxMx1GEJQBFSEctVQSqokSmVDQwKgBQ2m8SubGxtXrtRa8yRJEkEQIITj0QRC8tqdL5wcHVQVqV4yZZlESY4VnCQJJkKjVo2LTJVlgQMgCQkDUMZixSgt1oMkALSAjBZ5KmKxYcp/+c1v2LaWFTGSFVUiGGW52+2/VK/801//1VdufWGxXMeUSFiSsBSHkSAKZsVI0rhIC5pnlGVEUuvNVq1RX19vl0o6ElFY5DErdEuHCKiqoIkMsURTCEGYM1SMBk7kz7YWV7eXltBX33y0d98yVM91KWKGpUqqJCpSkmU6ECUC08RLWQaRctY7/Xjno7tvvDHXWnDHgeuEsgTLiuUHXhrHRrVCBUQmXo/lrOeOBs7o1svX8zheXWr2zogfDLBtD0aXoiIaUBd5NvFcRImlK1kROUnSu+j84Ecffnz/0+XVG69sz6WRE3vHSR41rSqhHAsyAIBRShzPKXJweHoBFGVlrcV4EkZeo1kZOKPmygpzBmGWRm7OqZcnCAMGAOCQM1Lbf3Ty9Jnz53/2N2trW0wU+q4LJLEyV8KGlsw8SJkiCpxRIkjaeOqedsd2Y45JqZc5UIK11lLgh1M/1ksNx5swSiETGSfBLBaxQkRil0pLy/Nf/cprN7dbNJ/e2/2EU1Jdm2cgfRYMx91eTTEEXS0YJfef9nqXg8lshoh4OR65YYAA5HEa+cFFZwIlRFlesaz2wkpYZH4yqwpmQdPeZztE0W6+ukjwtN8bffz7/fUrm0ur7SSPh06fZamqKKf9bpFnhEiaWarc2NaLLAccM0jCMCxmEU+yJM0AgBCyPEnd0Wg4nXqx50cKoZSlScxZgYBpYFVRXr6x5XpTZ9BdaLVUaWEyGcVpEhURRpBUdWWtNU9pQYhAOYzyFDAuFBxTjkWCVcHQVZQXM3dm2YZkinEcorzAWIBEEkSCIZMUatVRtWlpipIlAWdcESSRCAJCkPP/AdLfpgoXCGS7AAAAAElFTkSuQmCC
    votes:
    - - horse
      - 2
    - - airplane
      - 1
  - label: cat
    other_votes: 0
    picture: data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAIf0lEQVR4nAXBaY8kx3EA0IjIyMy6uufkDPfikhS5WtISbQs0DOiDAOkn+Ccb0AcDgmHYBiGJIkUvuZzZnaunq6qr8ogIv4fnT09qFlX0wdWcDYy9J0QTDLEhqB8ceSn2MFYArKJg+Id/+dcvfvkLMP3s4nJoT/b7fRNiqusPV9++uf5zmlLXXO6nw/+9/W6XVnZIsQsIxMF5PALDk6PjXErf9puuN1k/enJyWNy8pGEYurZPa/rVZ69CsJIzUoO+2RyHvutyWf5+9e3t3bujzYeb89NxnTl6SCv/86t/6vvOFH10TexM7JMXL39+d3V2ejY0bU7z04vLecnTPG0328bHUtLRZssmYqbOVzUfApEPgS/OXp4ef/z27vpm/M95v8w5iQl/9eqr07OTw7wOfVuliOqTs4vjftgMGwBVOT7qNoHXLjYxRO8cdy0igDmVWqsUKlUtkFOz55cv8y+/Tv/zx/vHm1KqWgUw/vjFR5thmJfD0LT7eXSOTrfHpSwEdLe7Z0JU3E07UsiheILoINWk4FJKCLJtj9jHIbKq5rwOXf/84snD+KAAJcuahNe8yk7u9/drv313d3N+dtQ37bwuu2m8fvd202+k1nl/N7QdeVQrRSDXkjOYZM9Oa0bnRarkdHv19ynvp2UvkJeU16XmJHz3cGO1snMTmtSxdTEvD9uO5+lw3vuLs23LtNXITVN1FnGM8ajl//rLNyXNr7/4NK+3Kvs72U1XVz/++Ne1wV3akwMAdQ5BjZ+exDzP25MTTfLJ8SU7E1oM3GZw0H8QmKfDA+Jih2kdr0pp/vSX93N5uN8tL89PZcyBYSu9JLq/vro9jIuyaIKqTAwohsCUHzdNYMWDpKxySDsjAGOrjynPNedaciDben520t/PuT3eSOq++e9/vzz78B8//drrXqpc312F3p/QaRfgdndfaiXiJGvsWv7p/bfZ6tB4h+oZGKVxntABWFQ5b9vh9MwZOJMmdmmdf/Ply+fPPrJ5DIGxfzHw4/7mb9t++PLTo/fj9OPd/chN9KaaABw74OOgjlwXuA8e1Bw6h4igBuYDtyF6dMjEriWDNjZ//u77h930b3/4PeWpD9Rtn6zju0XJIbdr7j097btGyA65ZVxL5d989MpMtUrNa0oLoQuxcYSqxcyCC0QIaEjOzC4uL0/vd00MJ12438/7m6smPEXXNJxLrZvgf3HxNKU0naxPO9rn9XHJ3MduTSmrsPdglTkge9AauCFCHwMiaa1EjESxbT5/9uL655+v3n6PYId5PIxjOcxQEppZWhlArJwfdcfD8zWnw5qYvKNibTeIVhQLzgkxEAWOjpmDd47KsiL52IZ39/PDGF88+3C9u4pNC9ylNad5MsvAEQkdB9/1TCSCRNUI2aowU/BeoAkcZJ1SWqQatex8BCAD5NikZc9L/u7Nw0SXX//6iyvyhBSiq2XP7ACbouTD9pBszQ4wLqtmkazEmlZkPhwWySl672OkplvmKZe83i8hMjMrwDLv3uynb6/db3/3O+dCM5yhVdLlME/pUIzbKUFVNy011+pcJseqVHLh291NE3vPtHt/HZsYuk3K1UxTLmXNRQ1USk2HvP5wvb/Wp8+eP8W6aDnkZaR1XAvcLVtAXqvkkkwh+NYHUhVCNFPWWpe6y+yEeD6kx/2hiIXAYgYU42ZYl6ksdclYqZ/Gw3yYjxqepzFPD5D3BUMxH5gDmKMokh2jKuQCZkJMzOgIbNyN7+9H4cgmTdOLBSBEbJYcCM9qd+SCfnyxmX64vr25GZ5drLkgB7CODNiQSM3MOS/sVUVKARUF8I65CHDswqY7ddu7tYqRNtuEwRCrgAo5HzlaCNYMm1+9Pi4pl1x2u52PzcX5s8PuphwmCg0AqgqYIWgMjoWWIiLCj3VD1FQBDdsuuiQ6VzNgBFCojh2SQ1AyrTl/cPZkGDYi8vbtj+Tj569f7+5vduM4dIqA7IgcgpGBiZYYQq3Gsw1USUQVkF1QUyIpomQQPRM5h5zKutSMBa+//+H09PQfXn1y9fh4WNPvS97tdvM0ecfRBwVFDKZqICY1em4bxwZeDQSNDFPJ7FwTAhtKLY4dIhmYAhg4Mxwf3pc8f/Xl5y76Nz+92e0f8jrnZcmxYQPnPbF4Tw7Jh67rmsjKuWQih4QKGHxwDsWkFgmhRRADUNMYA0Bd1uWI6+XlMWk69XjeNm1sP3v9+t3tH0ErgRBxcHYy8BBdPzShb51mCk0IjVcDRJKqqlAqqKGBgpl3blnWw2Fa1lF1JR8j2t+++VMf5bdfPEm7q88+/fyTFy8INAS3aS1CJi3Olkg1ELAjLqUwc9W8roVC16CKqZpJLdGzSYlMORVGpw63p01re7P9r19s2YXbq//9j5/+ug3x8uW5CHhWlUKuCHoIgVClFg6hSbUgctcGRQdanEkbXHTaelhSZRPXhDWnwcvZgMFUsyNgAzsa+uC461s0QSAFENeZyHbTO7S67CUlzrmoVEINzklZt0ODgH2DnsgH17Z+mkFUIacAKkteUUiL5NS37WnfNU2IMYz7By0WY3A+IFuEglnzPKkIq0rfuujJI3IbjjeOrDIogHhnbNoc+WXJoQCAEFjTQuPCeoDAvt8OWtLj/ftqKAWWNPdhpUDkiNApmBAzYzHTod+4UiNjy1LmZT0kbIPULDmDCwGcH5zHCgDT/jEzewwmxaG66GoJUIWdirhxP641b8/teHvCITpyPHiLQzf07fj2p+oDaShJqoJOi/cUnMi8F/Bt1waQx93j+7vHhsPJ6QdtxzkvYJVAsGZCCLGTELKBGZgJKjjnODrdBDo8PBiBKry73zsUUh3HfdfHlhdMiw8bvwma8+5xGpNO45youXBHj/t7rFmKiEgbAvmJkJlRa532jyCwOTn5f3Q9nTn2sc8rAAAAAElFTkSuQmCC
    votes:
    - - cat
      - 1
    - - dog
      - 1
    - - truck
      - 1
  - label: frog
    other_votes: 0
    picture: data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAJTklEQVR4nAXByZIdWXkA4DP8Z8j5znWrJNUgqdUt0QS0wXaE247w0gvexws/gV+EHRvYEQTYsLGDwQ1umpZKVSpKNd4pb86ZZ+T78L//53/8z2/+uy33MmRpGOfrvGqag+UMIz8MQxzH1vs4iryzoyxF3m+2W0wZMBYK5r1XgyGYemspMYeTKOOwq/WfLm6S+WEyGr988xq/+eGr5nGVhRKYT8PIW1z3XRgEgQwGNTDGgIvxOCNWCUaqtmu7Po4TpYaz46d11awet1wEeV/HzH5xOj+bJmXd/9+HzcaIh7ykowCcGsZhMMkSFkCapGmS3T4+1HVjkZNhIKQEBgg7JoAS5BFChDRtHUhh1ADES0GM7SS2pG8j5McBG0Vob7OrP98pO7AegXVaW6WdEUQwym5u7lqjKcC+2KdpJqQY2pJ6gTkzhCjjpYz00Eku9WCGvotDZoyODT/MprPJgkex7vL1Km9ao5TH1IHWinhX9QPC1Pb51fWNSKPpdMQomG7oMADzQkg96LbrMEKc+zSNI8kZwUkSKtW2mLQW7Q3+sK9qp4ke2gGv7zb1gEjQQcAFUMuFpAzSNH52OHPIZuCCWewcetwVNEsQwti5ULAglIKD7lvsPMJUAkXIttYMQ6dU2/bkdiVSQReL7Oxw8se3DwMmAJgAQYEQ3hlBzRevnhwfLl6dPSur8o9vzzGxg3PcmTjmkrOi7kQcMCQEo1IKajQADjwdmDiZkJNZtNk1+6GOKHl9Nr283m60AW+sMzaSwhh0dnz0b1/+QGCf58XF1cfHbS6jIGMCMOKAsbeh4MgagpxkIo0D3ThkqfV6kbIvf3D83dOTP3x9+fu35+MIM4gWk3TzsIfJaLx/XGdpjF2Upkk0Sn79q//66/V9oywP45ghijHymFJAGDyxyJk0Com3m9U9YBxwmhEyT8XydPG/W/vTv+RzEgjieApxLDBCMJuMQ0L7vh/F6fn7K2Tq+/s74HwSxsAI8mpQhjJJqVDaEmvTOAwEqL5JQ04RTUKxmB0yg8/f7X752+vdunx2LIIgyJUu6kIIAWEoN/f35VDFkSx2JaPdbBSA48hh66zGmBBADiFkIkExiDSQaqizWE4SGYDM0gQxbxzbfLz+bAH/+OmRJG04Hn9zvgqTEdnnUFYNAGjbFft1LKS3VveaSY6wd9ZywQlzVnnOiRDEKt/UheAQCAGEBoL1XYMtPvnkbL+7ezLNjk/mm9Zf3LTx6PDwifvwmMPjerPMYtwpySmjXgBQxLTWXIBkjHFg2BNJECaMkd5Zq6x3yDuHEVFDb8xAHN3efqC+Hy+PlExv77f7Bqz1zvWEOggEm4+SxYR3beutAULjQBo9YGcCGRHvgSClFKWAKGaAIJYEoVBKgohWHUJq/bAjbbGcT5SmX3113bZK0KSom7ZThDCCnQ7ALUYxeFQVJUKOYn8wHRPvkNUhY9g4ToBTAEw5o95bzgXyuKlbow1jlGCMjW536+L2OrPmKAmFr/smL4pBKQwQgLZdyOTnL0++vUSDBYswxW46Set2oJh7bDFFHjnkcJIkmIj9vmzr1jorAY8pOn3xZIx9XazTBD6ZLB+27bfFrulVta+c8RAE0nlnrQ1Denx4tNpsnLGA8enpyfvLq75vGDDrDKYUE9o1amjqCPqz5weLF8eW+Pl4HNAa14Urgnbfad0QihDQvOl6NVDKASNvjdPaNnU7SzPhEUWaU6jz/TSNdrryGMkw9ggprdRQZQJPsujV6fTw+YwsYjk6cepC15jchZvz7fvHet2g1b562O6Ut4xhSMIoAuc88hhHkid8utmurPPFbocppQDe47YqMSUykGkSg3PrzWr2sao2b8VxdvpFhkRPOHEMehZu9HDxuP368m6Tt5gQYBiyJLF1ro1rjer7ZpFNqkD0RmVh9LjKEchJFgJ2THDKWNva3727PDua9i06v/gY3a0WMYewQsr2W7ze+ttH/af3q4uboldYMjY7mEIiaVM7TLGzZl+Vqh8wUC75JEvfX6x//tuvvvP56XdfPd2VzZ8vzs+vtqmkX/7d5+t9+e4h//vDZ75c693Qlv7uUV1s8V8ubi/v1kXdc8qXi/EP/+F7EAsI5pOiqSdxFjDWlIVEDHksGHEEvX3c7gmOx5l39r7DSrB/+afvTEL+/9el4eHp6+9rcNvN7vZufb0avr2vvrm57XR/MM2Ws8Xx6dFslsDBbL7LN/f77f0uf/3iFQfqhxp5VA66NO3yaXL6bJkkUT+og/n0s+PZm9PFZrfe1M1t3v34Z384O3qK3fDxbnN1t34se4/h0+fHh4uls15yovsO1ut13VYOoXdXV0GQfPHZC99xQWBTDgrBydOjz16eYOKrpiYULaep1/2+LA0meT388ie/yNL4X//59eF8OtP47OUIE5slshvM9e2DYCjiHLQ1nDFAWEieF2Wn7CfPz6jt/bb40ZsfvXv/cb15QJhk0xHu3b4a2kSIICbUxgGfzGNK6enJ0+U4PXvyZD6bNU3ed+ri5qEqa8CIYwyYEgliMR5zxsMwU8YQBqNJki7nRWMD0ARZxiRQ4alZfyweQjaOA4KLLIbJiGMiuIWu7DDBBUNM4OXBpKrq+yzR2nSdAqUHoMAxBU/SKNyuH5qDRA/wsL5/dnbMA4Yp2W7349GM6qGuil0mEENRHGbGhEL0Sjtdx1GWTtLnb07iaQiehgwVQ/P+r6u61/DkaNmWdd8rO+i+apfjrCqaiCQ3N6vRdPzmzadRlN2vdlEYF0W+X0wsxcojGYSy8xJK6iEKo6PDUZjKUJBxkhjlGeORFONR5r0HBkABHFKI4rwqgoDFitu6n04XRV7UVWksZkBWq/ssCZ8+mZdl5R2mnBPephEFwgXDSinc4LdfX4rLB21MXVQMEU5J3XbQ9YpRSrCdTlNHWK/6qq0cxTIcY6xVN2w3ed62wBk2ZpHGWFljrIxi0u6PluM0CGbTtOnNepf3yli3Q8R6b9IwS0JTtgqUw8zZNOAMEW18FMdZLLZt3dQmFMxpk0UjEaXd0BGHhfMZl9u+9ggxCII4jIXMt5WyBhNqnJVCEoLjNAKDgkALiCB+8fnqwzchY+1gi7b8ZL7go5QyqQbbEqKcT6IAOOMqUM4SSj2VgxpaAB+Py6YjYbLtWs5IJGWpq4SBYJKLsKFGpdnR/OXfAPx+U1tfRpLRAAAAAElFTkSuQmCC
    votes:
    - - frog
      - 2
    - - cat
      - 1
profile: cpu
texts:
  across: '[Do the findings hold?](09_do_the_findings_hold.ipynb) sets the project''s
    published studies side by side, and shows which claim holds in which setting.'
  command: '`hlu run cpu`'
  disagreement: The annotators disagree on **40%** of the 45,000 training images of
    CIFAR-10. An image's [clean label](../book/glossary.md#clean-label) is its true
    class, which this data set knows.
  findings: "In every study we find that annotators' wrong labels make a network less\
    \ accurate. In most studies we find that the paper's remedy gives a more certain\
    \ network than such labels do. The evidence against that is in the CIFAR-100 study.\
    \ Testing the final network, and not the best one, adds evidence against it in\
    \ the memorising study. Only in some settings do we find that the remedy gives\
    \ a more accurate one. The evidence against that is in the short-training and\
    \ CIFAR-100 studies. Testing the final network, and not the best one, adds evidence\
    \ for it in the memorising study. Nowhere do we clearly find that poor image quality\
    \ is a useful sign of the images that annotators dispute. None of our studies\
    \ has the paper's own scale.\n\nOver 5 studies, we tested the paper's 11 claims.\
    \ **Of those, 6 hold; 4 hold only in some settings; 1 fails in some settings and\
    \ is inconclusive in others.** We count training in *epochs*, or passes through\
    \ the training images.\n\n- The *short-training* study tests on CIFAR-10, after\
    \ 6 epochs of ResNet-18 at width 16 on 45,000 images, and repeats each training\
    \ 3 times.\n- The *pretrained* study tests on CIFAR-10, after 6 epochs of a head\
    \ on the frozen DINOv2-small encoder on 45,000 images, and repeats each training\
    \ 5 times. That encoder is a network that others trained on other images. It stays\
    \ as it is, and only a last layer on top of it, the head, learns from our labels.\n\
    - The *memorising* study tests on CIFAR-10, after 200 epochs of ResNet-18 at width\
    \ 16 on 4,499 images, and repeats each training 3 times.\n- The *long-training*\
    \ study tests on CIFAR-10, after 60 epochs of ResNet-18 at width 16 on 45,000\
    \ images, and repeats each training 3 times.\n- The *CIFAR-100* study tests on\
    \ CIFAR-100, after 15 epochs of ResNet-18 at width 16 on 45,000 images, and repeats\
    \ each training 3 times. This goes beyond the paper, which tests only CIFAR-10.\
    \ It has 100 classes and a single annotator per image, whose labels are its human\
    \ noise. We fixed its settings before we measured anything on those labels, and\
    \ tuned none to so many classes. Its remedy sorts the images into 1,000 clusters\
    \ of similar ones, and we test no other number.\n\nOnly in the memorising study\
    \ does the network learn most of the annotators' wrong labels by heart, as the\
    \ paper's can.\n\nWe compare networks that learnt from *clean* labels; from *human\
    \ noise*, which takes an annotator's wrong label wherever there is one; and from\
    \ the paper's *dilution*, which adds artificial labels to the images of worst\
    \ quality, and takes them from *clusters* of images with similar pixels. A network\
    \ is more *certain* if it spreads its probability over fewer classes; that spread\
    \ is its *entropy*, measured in bits. Being certain is no merit in a network that\
    \ is often wrong, so read it beside accuracy.\n\nA claim has several *comparisons*,\
    \ such as one on rotated and one on corrupted test images, and a range of figures\
    \ runs over them. A comparison contradicts a claim if it rules out all but a negligible\
    \ effect in the claimed direction. A *setting* is one such comparison in one study,\
    \ or one set of images. In the memorising and long-training studies we follow\
    \ the authors, and judge each network at its *best* epoch: the one at which it\
    \ is most accurate on images held out from training. Human noise has only noisy\
    \ labels for that choice, whereas dilution has clean ones, which favours dilution.\n\
    \n**What holds in every study that tests it**\n\n- **Human noise makes a network\
    \ less accurate than clean labels do.** Accuracy is 3.2 to 15.9 points lower.\
    \ If the last epoch is tested instead in the memorising and long-training studies,\
    \ then all 4 comparisons support it: accuracy is 4.3 to 22.5 points lower.\n-\
    \ **Human noise makes a network less certain than clean labels do.** Entropy is\
    \ 1.01 to 1.71 bits higher. If the last epoch is tested instead in the memorising\
    \ study, then both comparisons support it: entropy is 0.22 to 0.31 bits higher.\n\
    - **MC Dropout and DUQ, two methods for estimating uncertainty, do not repair\
    \ the harm of human noise.** Of the 16 comparisons, 14 support it and 2 are inconclusive.\
    \ It is tested only in the short-training and pretrained studies.\n  - We vary\
    \ a detail of this test in the short-training study, for DUQ only. With the stronger\
    \ training penalty of DUQ's own authors, all 4 comparisons support it. DUQ's other\
    \ settings and the length of its training remain ours.\n- **Wrong labels from\
    \ a random rule do not have the same effect as annotators' wrong labels.** Of\
    \ the 8 comparisons, 6 support it and 2 are inconclusive. It is tested only in\
    \ the short-training and pretrained studies. But our form of the rule sends on\
    \ average 73% of its wrong labels to a single class, and the annotators 15%, which\
    \ alone could make a difference.\n  - We vary a detail of this test in the short-training\
    \ study, for the plain network only. With the very rule of the authors' code,\
    \ which sends 85% to one class, all 4 comparisons support it. We also try the\
    \ rule as its inventors gave it and the annotators' labels shuffled within each\
    \ class, where on average at most 15% of the wrong labels go to one class. Of\
    \ the 8 comparisons there, 6 support it, 1 contradicts it and 1 is inconclusive:\
    \ accuracy is 0.0 to 2.7 points lower, and entropy is 0.13 to 0.19 bits higher\
    \ than under human noise. So where such labels clearly differ from human noise,\
    \ they do more harm, not less.\n- **Diluting the images that are least typical\
    \ of their class leaves a network more certain than diluting those of worst quality.**\
    \ Entropy is 0.033 to 0.37 bits lower. Of the 14 comparisons, 13 support it and\
    \ 1 is inconclusive. It is tested only in the short-training, pretrained and memorising\
    \ studies. We judge what is typical by the pixels, where the paper speaks of features.\n\
    \  - We vary a detail of this test in the short-training study, for the plain\
    \ network only. With a pretrained encoder's features, both comparisons support\
    \ it: entropy is 0.014 to 0.091 bits lower than with the paper's dilution, whereas\
    \ by the pixels entropy is 0.24 to 0.37 bits lower.\n- **Keeping every annotator's\
    \ label gives higher accuracy than diluting in any of the paper's three ways:\
    \ by quality, by how typical an image is, or at random.** Accuracy is 0.0 to 9.5\
    \ points higher. Of the 46 comparisons, 37 support it and 9 are inconclusive.\
    \ It is tested only in the short-training, pretrained, memorising and long-training\
    \ studies. If the last epoch is tested instead in the memorising and long-training\
    \ studies, then of the 10 comparisons, 6 support it and 4 are inconclusive: accuracy\
    \ is 0.4 to 6.6 points higher.\n\n**What holds only in some settings**\n\n- **The\
    \ paper says that log-likelihood and Brier score, two usual measures of a network's\
    \ probabilities, do not reliably show the harm of human noise.**\n  - In the short-training,\
    \ long-training and CIFAR-100 studies, all 6 comparisons support it.\n  - In the\
    \ pretrained study, both comparisons contradict it.\n  - In the memorising study,\
    \ both comparisons support it. If the last epoch is tested instead, then of the\
    \ 2 comparisons, 1 contradicts it and 1 is inconclusive.\n  - The test is whether\
    \ the noise makes them look better on rotated or on corrupted images; they may\
    \ still worsen on the other kind.\n- **The paper says that dilution leaves a network\
    \ more certain than human noise does.**\n  - In the short-training study, all\
    \ 6 comparisons support it: entropy is 0.16 to 0.32 bits lower.\n  - In the pretrained\
    \ study, all 6 comparisons support it: entropy is 0.073 to 0.19 bits lower.\n\
    \  - In the memorising study, both comparisons are inconclusive: entropy is 0.58\
    \ to 0.61 bits lower. If the last epoch is tested instead, then both comparisons\
    \ contradict it: entropy is 0.29 to 0.34 bits higher.\n  - In the long-training\
    \ study, both comparisons support it: entropy is 0.59 to 0.62 bits lower.\n  -\
    \ Of the 2 comparisons in the CIFAR-100 study, 1 contradicts it and 1 is inconclusive:\
    \ entropy is between 0.037 bits lower and 0.099 bits higher.\n  - We vary a detail\
    \ of this test in the short-training study, for the plain network only. With 10,\
    \ 30 and 300 clusters, all 6 comparisons support it: entropy is 0.30 to 0.44 bits\
    \ lower than under human noise.\n- **The paper says that dilution leaves a network\
    \ more accurate than human noise does.**\n  - Of the 6 comparisons in the short-training\
    \ study, 1 supports it, 2 contradict it and 3 are inconclusive: accuracy is between\
    \ 4.0 points lower and 2.0 points higher.\n  - Of the 6 comparisons in the pretrained\
    \ study, 3 support it and 3 are inconclusive: accuracy is 0.2 to 5.5 points higher.\n\
    \  - In the memorising study, both comparisons are inconclusive: accuracy is 2.2\
    \ to 4.4 points higher. If the last epoch is tested instead, then both comparisons\
    \ support it: accuracy is 4.3 to 9.1 points higher.\n  - Of the 2 comparisons\
    \ in the long-training study, 1 supports it and 1 is inconclusive: accuracy is\
    \ 0.0 to 1.2 points higher. If the last epoch is tested instead, then of the 2\
    \ comparisons, 1 supports it and 1 is inconclusive: accuracy is between 0.1 points\
    \ lower and 1.6 points higher.\n  - In the CIFAR-100 study, both comparisons contradict\
    \ it: accuracy is 2.6 to 5.0 points lower.\n  - Where it is contradicted in the\
    \ short-training study, we rule out an effect large enough to matter, but do not\
    \ show the opposite.\n  - We vary a detail of this test in the short-training\
    \ study, for the plain network only. Of the 6 comparisons with 10, 30 and 300\
    \ clusters, 2 support it, 1 contradicts it and 3 are inconclusive: accuracy is\
    \ between 1.3 points lower and 2.2 points higher than under human noise. Among\
    \ those, the support is on rotations with 10 and 300 clusters, and the contradiction\
    \ is on corruptions with 300 clusters.\n- **The paper says that diluting the images\
    \ of worst quality leaves a network more certain than diluting random ones.**\n\
    \  - Of the 6 comparisons in the short-training study, 4 support it, 1 contradicts\
    \ it and 1 is inconclusive: entropy is 0.019 to 0.050 bits lower.\n  - Of the\
    \ 6 comparisons in the pretrained study, 4 support it and 2 contradict it: entropy\
    \ is 0.006 to 0.053 bits lower.\n  - In the memorising study, both comparisons\
    \ are inconclusive: entropy is 0.39 to 0.44 bits higher. If the last epoch is\
    \ tested instead, then both comparisons are inconclusive: entropy is 0.026 to\
    \ 0.034 bits lower.\n  - In the long-training study, both comparisons support\
    \ it: entropy is 0.11 to 0.13 bits lower.\n  - Of the 2 comparisons in the CIFAR-100\
    \ study, 1 supports it and 1 is inconclusive: entropy is 0.039 to 0.045 bits lower.\n\
    \  - In 8 of the 11 comparisons that support it, the difference is clear but small:\
    \ we measure less than our margin of 0.05 bits for what matters. Where it is contradicted,\
    \ we rule out an effect large enough to matter, but do not show the opposite.\n\
    \n**What fails in some settings and is inconclusive in others**\n\n- **The paper\
    \ says that images of low quality are the ones that annotators dispute.** An image\
    \ counts as disputed if an annotator got it wrong or, where it has dozens of votes,\
    \ if those are spread widely. We measure the chance that a disputed image gets\
    \ a worse quality score, called BRISQUE, than an undisputed one. Guessing gives\
    \ 0.50, and we ask for clearly over 0.55. We test it on 4 public sets of images\
    \ with people's votes, of which LabelMe has larger photographs of scenes. On CIFAR-10\
    \ (32 pixels) it is 0.50, which is no better than chance. On CIFAR-100 (32 pixels)\
    \ it is 0.47, which is below chance; within one class it is 0.50. On Fashion-MNIST\
    \ (28 pixels) it is 0.41, which is below chance; within one class it is 0.47.\
    \ On LabelMe (256 pixels) it is 0.57, which beats chance, but not by a clear margin;\
    \ within one class it is 0.52. With every form of the score and every meaning\
    \ of disputed that we tried on these images, there are 22 figures, from 0.41 to\
    \ 0.57. If the measurements behind the score are fitted anew to the disputes,\
    \ which the paper does not do, they reach 0.55 to 0.87, or 0.53 to 0.74 within\
    \ one class. Over all classes together, knowing only the class does better in\
    \ every case.\n\n**What may explain dilution's results.** Dilution is meant to\
    \ add labels where annotators err or disagree, but the quality score does not\
    \ find those images in CIFAR-10 (32 pixels), CIFAR-100 (32 pixels) and Fashion-MNIST\
    \ (28 pixels). The labels that dilution adds cost more accuracy than random ones,\
    \ but leave the network more certain. With random ones in the short-training and\
    \ pretrained studies, accuracy is 1.5 to 7.3 points higher (beyond chance in 3\
    \ of 4 comparisons), and entropy is 0.31 to 0.36 bits higher. The labels come\
    \ from our own clustering of the pixels, since the authors' is not released, and\
    \ theirs may do better.\n\n**Is the training long enough?** Wrong labels cost\
    \ more accuracy once a network has memorised them, as it can in the paper's 200\
    \ epochs. Of the wrong labels in human noise, the share that the network repeats\
    \ by its last epoch is 14% in the short-training study, 10% in the pretrained\
    \ study, 100% in the memorising study, 16% in the long-training study and 19%\
    \ in the CIFAR-100 study. So the network has memorised most of them in the memorising\
    \ study. **It has not yet done so in the short-training, pretrained, long-training\
    \ and CIFAR-100 studies, where the verdicts may mislead** about a longer training.\
    \ At the best epoch in the memorising study the share is only 33%, so it is the\
    \ last epoch that shows what memorising does.\n\n**What else bears on dilution.**\
    \ Dilution starts from clean labels. The paper does not claim to beat them, and\
    \ compared with just keeping them in the short-training, pretrained, memorising,\
    \ long-training and CIFAR-100 studies, accuracy is 2.3 to 11.6 points lower (beyond\
    \ chance in 9 of 10 comparisons). If an image is copied for each of its labels,\
    \ as in the paper, then compared with human noise in the short-training study,\
    \ accuracy is between 2.7 points lower and 1.3 points higher, and entropy is 0.26\
    \ to 0.29 bits lower. If the added labels are drawn at random, and not by clustering\
    \ the pixels, then compared with human noise in the short-training and pretrained\
    \ studies, accuracy is 2.6 to 5.1 points higher, and entropy is 0.014 to 0.16\
    \ bits higher (beyond chance in 2 of 4 comparisons). If every image weighs the\
    \ same however many labels it has, so that added labels count for less, then compared\
    \ with human noise in the short-training study, accuracy is 2.7 to 3.4 points\
    \ higher, and entropy is 0.44 to 0.53 bits lower.\n\n**Beyond the paper.** We\
    \ also try a remedy of our own. It takes one annotator's labels, and spreads each\
    \ over the classes that another classifier finds likely for that image. The figures\
    \ here are for rotated and corrupted images. We test it in the short-training,\
    \ pretrained and CIFAR-100 studies.\n\n- Compared with training on those labels\
    \ as they are, its accuracy is 1.2 to 2.2 points higher.\n- Compared with keeping\
    \ only the class that our remedy weighs most, its accuracy is 0.2 to 0.5 points\
    \ higher (which could be chance).\n- Compared with training on the classifier's\
    \ view alone, in the short-training and CIFAR-100 studies its accuracy is between\
    \ 0.5 points lower and 0.5 points higher (which could be chance); in the pretrained\
    \ study its accuracy is 0.6 to 0.7 points higher.\n- Compared with softening all\
    \ labels evenly, its accuracy is 1.1 to 2.6 points higher.\n- Compared with an\
    \ untuned way of training that resists wrong labels, in the short-training and\
    \ CIFAR-100 studies its accuracy is 4.0 to 17.1 points higher; in the pretrained\
    \ study its accuracy is between 0.4 points lower and 0.2 points higher (which\
    \ could be chance). But in the short-training and CIFAR-100 studies that way does\
    \ worse than the labels as they are, so a lead over it says little.\n\nIn the\
    \ pretrained study, an untuned way of training that resists wrong labels does\
    \ about as well as our remedy, so we recommend that. Our classifier rests on a\
    \ large pretrained encoder. If the study's own network takes its place, then compared\
    \ with the labels as they are in the short-training study, accuracy is between\
    \ 0.4 points lower and 1.3 points higher (which could be chance).\n\n**What is\
    \ still untested.** No study has the paper's own scale: width 64, for 200 epochs\
    \ on all the images. Nor do we know what dilution does for a network that memorises\
    \ all the images: we meant to see that in the long-training study, but the network\
    \ there does not get that far. We have planned, but not yet run, a long training\
    \ of the paper's own network (the *full-width* study)."
  parameters: "```yaml\ndataset: cifar10\nimage_size: 32\ntest_fraction: 0.2\nvalidation_fraction:\
    \ 0.1\nschemes: [clean, human_noise, synthetic_noise, human_dilution, random_dilution,\n\
    \  density_dilution, nss_dilution, nss_dilution_pool10, nss_dilution_pool70,\n\
    \  nss_dilution_clusters10, nss_dilution_clusters30, nss_dilution_clusters300,\n\
    \  feature_density_dilution, synthetic_noise_exact, synthetic_noise_original,\n\
    \  human_noise_shuffled, human_noise_full_penalty, label_smoothing, nss_equal_weight,\n\
    \  nss_copies, nss_random_labels, majority_vote, vote_shares, one_annotator,\n\
    \  one_annotator_nss, semantic_dilution, hybrid_dilution, graded_dilution,\n \
    \ relabelled, one_annotator_distilled, one_annotator_smoothed, one_annotator_gce,\n\
    \  semantic_dilution_network, hybrid_dilution_network, graded_dilution_network,\n\
    \  relabelled_network]\nmethods: [vanilla, mc_dropout, duq]\nseeds: [0, 1, 2]\n\
    pool_fraction: 0.4\nclusters: 100\nchannel_order: bgr\ndilution_form: soft\nprobability_source:\
    \ encoder\nbackbone: resnet\nwidth: 16\nstem_stride: 2\nepochs: 6\nbatch_size:\
    \ 128\nlearning_rate: 0.15\nschedule: one_cycle\nmomentum: 0.9\nnesterov: true\n\
    weight_decay: 0.0005\ncrop_padding: 2\nflip: alternating\nprecision: mixed\ndropout:\
    \ 0.5\ndropout_samples: 30\nduq_learning_rate: 0.2\nduq_dimensions: 128\nduq_length_scale:\
    \ 0.1\nduq_centroid_memory: 0.99\nduq_penalty: 0.05\nduq_penalty_every: 4\ncheckpoints:\
    \ [last]\nshift_images: 1000\nangles: [0, 12, 24, 36, 48, 60, 72, 84, 96, 108,\
    \ 120, 132, 144, 156, 168,\n  180]\ncorruptions: [gaussian_noise, shot_noise,\
    \ impulse_noise, speckle_noise,\n  gaussian_blur, defocus_blur, glass_blur, motion_blur,\
    \ zoom_blur, snow,\n  frost, fog, spatter, brightness, contrast, saturate, elastic_transform,\n\
    \  pixelate, jpeg_compression]\nseverities: [1, 2, 3, 4, 5]\ncorruption_source:\
    \ generated\ndevice: auto\ncompile_network: false\nreuse_published: true\n```"
  runs: This book's study has 150 runs of 36 schemes.
  scale: '**CIFAR-10**, with people''s votes from CIFAR-10N: 45,000 to train, 5,000
    to validate, 10 classes. We train ResNet-18 at width 16 for 6 epochs, with 3 seeds.
    The paper trains ResNet-18 at width 64 for 200 epochs.'
  shifts: Each network is tested on 10,000 unshifted images, and on 1,000 under each
    of 15 rotations and 19 corruptions at 5 severities. The corruptions are generated
    here from the published definitions, not read from the official CIFAR-10-C.
  sources: The images and their clean labels are CIFAR-10, by [Krizhevsky (2009)](../book/references.md#krizhevsky2009),
    who states no licence and asks for a citation. In CIFAR-10N, by [Wei et al. (2022)](../book/references.md#wei2022)
    under CC BY-NC 4.0, workers on Mechanical Turk labelled each training image three
    times. Many workers shared the task, so an "annotator" here is the first, second
    or third label of every image, not one person. In CIFAR-10H, by [Peterson et al.
    (2019)](../book/references.md#peterson2019) under CC BY-NC-SA 4.0, about fifty
    participants labelled each test image.
uses_published_runs: true
with_guide: true
